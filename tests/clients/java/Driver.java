import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Future;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.GroupListing;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.consumer.CooperativeStickyAssignor;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.RangeAssignor;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.kafka.common.utils.internals.AppInfoParser;

/** Apache Kafka's own client behind the line protocol of ../README.md. */
public final class Driver {
    record Message(String key, String value, List<List<String>> headers, int partition,
            long offset, long timestamp) {}

    record Request(String op, String topic, String codec,
            List<Message> records, long offset, int count, long timestamp, String member,
            String group, boolean cooperative, int partitions, Map<String, String> settings) {
        TopicPartition firstPartition() {
            return new TopicPartition(topic, 0);
        }

        ConfigResource resource() {
            return new ConfigResource(ConfigResource.Type.TOPIC, topic);
        }
    }

    private static final class Member extends Thread {
        final KafkaConsumer<String, String> consumer;
        final List<Message> received = new CopyOnWriteArrayList<>();
        volatile boolean isStopping;

        Member(KafkaConsumer<String, String> consumer) {
            this.consumer = consumer;
        }

        @Override
        public void run() {
            try (consumer) {
                while (!isStopping) {
                    received.addAll(poll(consumer));
                }
            }
        }
    }

    private final String address;
    private final Admin admin;
    private final Map<String, Member> members = new HashMap<>();

    private Driver(String address) {
        this.address = address;
        admin = Admin.create(settings(Map.of()));
    }

    private Map<String, Object> settings(Map<String, Object> others) {
        var all = new HashMap<>(others);
        all.put("bootstrap.servers", address);
        return all;
    }

    private KafkaConsumer<String, String> consumer(Map<String, Object> others) {
        var all = settings(others);
        all.put("fetch.max.wait.ms", 100);
        return new KafkaConsumer<>(all, new StringDeserializer(), new StringDeserializer());
    }

    private static List<Message> poll(KafkaConsumer<String, String> consumer) {
        var messages = new ArrayList<Message>();
        for (var found : consumer.poll(Duration.ofMillis(100))) {
            var headers = new ArrayList<List<String>>();
            for (var header : found.headers()) {
                headers.add(List.of(header.key(), new String(header.value(), StandardCharsets.UTF_8)));
            }
            messages.add(new Message(found.key(), found.value(), headers, found.partition(),
                    found.offset(), found.timestamp()));
        }
        return messages;
    }

    private Void produce(Request request) throws Exception {
        var all = settings(Map.of("compression.type", request.codec()));
        try (var producer = new KafkaProducer<>(all, new StringSerializer(), new StringSerializer())) {
            var answers = new ArrayList<Future<?>>();
            for (var message : request.records()) {
                var sent = new ProducerRecord<>(request.topic(), message.key(), message.value());
                for (var pair : message.headers()) {
                    sent.headers().add(pair.get(0), pair.get(1).getBytes(StandardCharsets.UTF_8));
                }
                answers.add(producer.send(sent));
            }
            for (var answer : answers) {
                answer.get();
            }
        }
        return null;
    }

    private List<Message> read(Request request) {
        try (var consumer = consumer(Map.of())) {
            consumer.assign(List.of(request.firstPartition()));
            consumer.seek(request.firstPartition(), request.offset());
            var messages = new ArrayList<Message>();
            while (messages.size() < request.count()) {
                messages.addAll(poll(consumer));
            }
            return messages.subList(0, request.count());
        }
    }

    private long offsetAt(Request request) {
        try (var consumer = consumer(Map.of())) {
            var partition = request.firstPartition();
            return consumer.offsetsForTimes(Map.of(partition, request.timestamp()))
                    .get(partition).offset();
        }
    }

    private Void join(Request request) {
        var assignor = request.cooperative() ? CooperativeStickyAssignor.class : RangeAssignor.class;
        var member = new Member(consumer(Map.of(
                "client.id", request.member(),
                "group.id", request.group(),
                "partition.assignment.strategy", assignor.getName(),
                "auto.offset.reset", "earliest",
                "auto.commit.interval.ms", 100,
                "heartbeat.interval.ms", 200)));
        member.consumer.subscribe(List.of(request.topic()));
        members.put(request.member(), member);
        member.start();
        return null;
    }

    private List<Message> received(Member member) {
        if (!member.isAlive()) {
            throw new IllegalStateException("the member has stopped");
        }
        return member.received;
    }

    private Void leave(Member member) throws InterruptedException {
        member.isStopping = true;
        member.join();
        return null;
    }

    private Void alterTopic(Request request) throws Exception {
        var changes = new ArrayList<AlterConfigOp>();
        request.settings().forEach((name, value) ->
                changes.add(new AlterConfigOp(new ConfigEntry(name, value), AlterConfigOp.OpType.SET)));
        return admin.incrementalAlterConfigs(Map.of(request.resource(), changes)).all().get();
    }

    private Map<String, String> topicSettings(Request request) throws Exception {
        var found = admin.describeConfigs(List.of(request.resource())).all().get();
        var values = new HashMap<String, String>();
        found.get(request.resource()).entries().forEach(each -> values.put(each.name(), each.value()));
        return values;
    }

    private Object answer(Request request) throws Exception {
        String topic = request.topic();
        return switch (request.op()) {
            case "version" -> AppInfoParser.getVersion();
            case "produce" -> produce(request);
            case "read" -> read(request);
            case "offset_at" -> offsetAt(request);
            case "join" -> join(request);
            case "received" -> received(members.get(request.member()));
            case "leave" -> leave(members.remove(request.member()));
            case "create_topic" -> admin.createTopics(List.of(
                    new NewTopic(topic, request.partitions(), (short) 1).configs(request.settings())))
                    .all().get();
            case "count_partitions" -> admin.describeTopics(List.of(topic))
                    .allTopicNames().get().get(topic).partitions().size();
            case "grow_topic" -> admin.createPartitions(
                    Map.of(topic, NewPartitions.increaseTo(request.partitions()))).all().get();
            case "alter_topic" -> alterTopic(request);
            case "topic_settings" -> topicSettings(request);
            case "delete_records" -> admin.deleteRecords(
                    Map.of(request.firstPartition(), RecordsToDelete.beforeOffset(request.offset())))
                    .all().get();
            case "delete_topic" -> admin.deleteTopics(List.of(topic)).all().get();
            case "list_groups" -> admin.listGroups().all().get().stream()
                    .map(GroupListing::groupId).toList();
            case "group_offset" -> admin.listConsumerGroupOffsets(request.group())
                    .partitionsToOffsetAndMetadata().get().get(request.firstPartition()).offset();
            case "delete_group" -> admin.deleteConsumerGroups(List.of(request.group())).all().get();
            default -> throw new IllegalArgumentException(request.op());
        };
    }

    public static void main(String[] arguments) throws IOException {
        var driver = new Driver(arguments[0]);
        var json = new ObjectMapper();
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            Map<String, Object> reply;
            try {
                reply = Collections.singletonMap("result", driver.answer(json.readValue(line, Request.class)));
            } catch (Exception error) {
                reply = Map.of("error", error.toString());
            }
            System.out.writeBytes(json.writeValueAsBytes(reply));
            System.out.println();
        }
        System.exit(0);
    }
}
