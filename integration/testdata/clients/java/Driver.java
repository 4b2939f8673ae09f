import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerGroupMetadata;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.ProducerFencedException;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** Drives kafka-clients. The protocol is in integration/clients/program.go. */
public final class Driver {
    private final String address;
    private final List<String> settings;
    private final Map<String, Producer<String, String>> producers = new HashMap<>();
    private final List<Thread> members = new ArrayList<>();
    private volatile boolean closing;
    private Producer<String, String> transactional;
    // Only the member's own thread may ask the consumer for it.
    private volatile ConsumerGroupMetadata membership;

    private Driver(List<String> args) {
        address = args.get(0);
        settings = args.subList(1, args.size());
    }

    public static void main(String[] args) throws Exception {
        // The clients' own threads would keep a failed program alive.
        Thread.setDefaultUncaughtExceptionHandler((thread, error) -> {
            error.printStackTrace();
            System.exit(1);
        });
        Driver driver = new Driver(List.of(args));
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            List<String> words = List.of(line.split(" "));
            String answer = "ok";
            switch (words.get(0)) {
                case "create" -> driver.create(words.get(1), Integer.parseInt(words.get(2)));
                case "produce" -> driver.produce(words.get(1), words.get(2), words.subList(3, words.size()));
                case "consume" -> driver.consume(words.get(1), words.get(2));
                case "init" -> driver.init(words.get(1));
                case "begin" -> driver.begin(words.get(1), words.subList(2, words.size()));
                case "offsets" -> driver.sendOffsets(words.get(1), words.subList(3, words.size()));
                case "commit" -> answer = driver.commit();
                case "abort" -> driver.transactional.abortTransaction();
                default -> throw new IllegalArgumentException("unknown command: " + line);
            }
            System.out.println(answer);
        }
        driver.close();
    }

    private Map<String, Object> config(String kind, Map<String, Object> base) {
        Map<String, Object> config = new HashMap<>(base);
        config.put("bootstrap.servers", address);
        for (String setting : settings) {
            String[] parts = setting.split("[:=]", 3);
            if (parts[0].equals(kind)) {
                config.put(parts[1], parts[2]);
            }
        }
        return config;
    }

    private void create(String topic, int partitions) throws ExecutionException, InterruptedException {
        try (Admin admin = Admin.create(config("admin", Map.of()))) {
            admin.createTopics(List.of(new NewTopic(topic, partitions, (short) 1))).all().get();
        }
    }

    private void produce(String topic, String codec, List<String> records)
            throws ExecutionException, InterruptedException {
        send(producers.computeIfAbsent(codec, name -> producer(Map.of("compression.type", name))), topic, records);
    }

    private Producer<String, String> producer(Map<String, Object> base) {
        return new KafkaProducer<>(config("producer", base), new StringSerializer(), new StringSerializer());
    }

    private static void send(Producer<String, String> producer, String topic, List<String> records)
            throws ExecutionException, InterruptedException {
        List<Future<RecordMetadata>> acknowledgements = new ArrayList<>();
        for (String record : records) {
            String[] parts = record.split(":", 2);
            acknowledgements.add(producer.send(new ProducerRecord<>(topic, parts[0], parts[1])));
        }
        for (Future<RecordMetadata> acknowledgement : acknowledgements) {
            acknowledgement.get();
        }
    }

    private void consume(String topic, String group) {
        Map<String, Object> config = config("consumer", Map.of("group.id", group, "auto.offset.reset", "earliest"));
        Thread member = new Thread(() -> {
            try (Consumer<String, String> consumer =
                    new KafkaConsumer<>(config, new StringDeserializer(), new StringDeserializer())) {
                consumer.subscribe(List.of(topic));
                while (!closing) {
                    ConsumerRecords<String, String> records = consumer.poll(Duration.ofMillis(200));
                    membership = consumer.groupMetadata();
                    for (ConsumerRecord<String, String> r : records) {
                        System.out.println("record " + r.partition() + " " + r.offset() + " " + r.key() + " " + r.value());
                    }
                }
            }
        });
        members.add(member);
        member.start();
    }

    private void init(String id) {
        transactional = producer(Map.of("transactional.id", id));
        transactional.initTransactions();
    }

    private void begin(String topic, List<String> records) throws ExecutionException, InterruptedException {
        transactional.beginTransaction();
        send(transactional, topic, records);
    }

    private void sendOffsets(String topic, List<String> positions) {
        Map<TopicPartition, OffsetAndMetadata> offsets = new HashMap<>();
        for (String position : positions) {
            String[] parts = position.split(":");
            offsets.put(new TopicPartition(topic, Integer.parseInt(parts[0])), new OffsetAndMetadata(Long.parseLong(parts[1])));
        }
        transactional.sendOffsetsToTransaction(offsets, membership);
    }

    private String commit() {
        try {
            transactional.commitTransaction();
            return "ok";
        } catch (ProducerFencedException e) {
            return "fenced";
        }
    }

    private void close() throws InterruptedException {
        closing = true;
        for (Thread member : members) {
            member.join();
        }
        producers.values().forEach(Producer::close);
        if (transactional != null) {
            transactional.close();
        }
    }
}
