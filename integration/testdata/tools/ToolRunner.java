import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.lang.reflect.InvocationTargetException;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Base64;
import org.apache.kafka.common.utils.internals.Exit;
import org.apache.log4j.LogManager;

/**
 * Runs many of Kafka's tools in one JVM, because starting one costs more than any tool's work.
 * Each line of input is a main class and its arguments, between tabs. Each line of output is
 * the exit status, a space, and what the tool printed on both streams, in Base64.
 */
public final class ToolRunner {
    private final ByteArrayOutputStream printed = new ByteArrayOutputStream();
    private String outcome;

    private ToolRunner() {}

    public static void main(String[] args) throws IOException, ReflectiveOperationException {
        // The log keeps the real standard error if it is set up before the streams are replaced.
        LogManager.getRootLogger();
        PrintStream replies = System.out;
        PrintStream errors = System.err;
        BufferedReader commands = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        try {
            for (String line = commands.readLine(); line != null; line = commands.readLine()) {
                replies.println(new ToolRunner().run(line.split("\t")));
            }
        } finally {
            System.setErr(errors);
        }
    }

    private String run(String[] command) throws ReflectiveOperationException {
        PrintStream capture = new PrintStream(printed, true, StandardCharsets.UTF_8);
        System.setOut(capture);
        System.setErr(capture);
        Exit.setExitProcedure((status, message) -> {
            finish(status);
            throw new IllegalStateException("the tool has exited");
        });
        Object arguments = Arrays.copyOfRange(command, 1, command.length);
        try {
            Class.forName(command[0]).getMethod("main", String[].class).invoke(null, arguments);
        } catch (InvocationTargetException e) {
            capture.println(e.getCause());
            finish(1);
        }
        finish(0);
        return outcome;
    }

    /** Keeps the first outcome: a tool may catch the exception that stands for its exit, and go on. */
    private void finish(int status) {
        if (outcome == null) {
            outcome = status + " " + Base64.getEncoder().encodeToString(printed.toByteArray());
        }
    }
}
