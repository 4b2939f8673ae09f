import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.source.ExactlyOnceSupport;
import org.apache.kafka.connect.source.SourceConnector;
import org.apache.kafka.connect.source.SourceRecord;
import org.apache.kafka.connect.source.SourceTask;

/** Sends the lines that "file" has when the task starts to "topic". Its offset is the number of lines sent. */
public final class LineSource extends SourceConnector {
    private Map<String, String> settings;

    @Override public String version() { return "1"; }
    @Override public ConfigDef config() { return new ConfigDef(); }
    @Override public void start(Map<String, String> settings) { this.settings = settings; }
    @Override public void stop() {}
    @Override public Class<Reader> taskClass() { return Reader.class; }
    @Override public List<Map<String, String>> taskConfigs(int maxTasks) { return List.of(settings); }

    @Override
    public ExactlyOnceSupport exactlyOnceSupport(Map<String, String> settings) {
        return ExactlyOnceSupport.SUPPORTED;
    }

    public static final class Reader extends SourceTask {
        private static final int LINES_PER_TRANSACTION = 100;

        private Map<String, String> partition;
        private String topic;
        private List<String> lines;
        private int sent;

        @Override public String version() { return "1"; }
        @Override public void stop() {}

        @Override
        public void start(Map<String, String> settings) {
            partition = Map.of("file", settings.get("file"));
            topic = settings.get("topic");
            try {
                lines = Files.readAllLines(Path.of(settings.get("file")));
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
            Map<String, Object> offset = context.offsetStorageReader().offset(partition);
            sent = offset == null ? 0 : ((Number) offset.get("lines")).intValue();
        }

        @Override
        public List<SourceRecord> poll() throws InterruptedException {
            if (sent == lines.size()) {
                // The worker polls again at once, so an idle task must block for a while.
                Thread.sleep(100);
            }
            List<SourceRecord> records = new ArrayList<>();
            while (sent < lines.size() && records.size() < LINES_PER_TRANSACTION) {
                String line = lines.get(sent++);
                records.add(new SourceRecord(partition, Map.of("lines", sent), topic, Schema.STRING_SCHEMA, line));
            }
            return records;
        }
    }
}
