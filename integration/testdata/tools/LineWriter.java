import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/** Produces each line of input to one partition, and prints its offset. Arguments: brokers, topic, partition. */
public final class LineWriter {
    private LineWriter() {}

    public static void main(String[] args) throws Exception {
        BufferedReader values = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        Map<String, Object> settings = Map.of("bootstrap.servers", args[0]);
        try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
            for (String value = values.readLine(); value != null; value = values.readLine()) {
                var record = new ProducerRecord<String, String>(args[1], Integer.valueOf(args[2]), null, value);
                System.out.println(producer.send(record).get().offset());
            }
        }
    }
}
