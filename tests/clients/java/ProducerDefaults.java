import java.io.FileInputStream;
import java.util.Properties;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.common.serialization.StringSerializer;

/** Prints, for each properties file, what the Java producer would run with. It connects nowhere. */
public class ProducerDefaults {
    public static void main(String[] paths) throws Exception {
        for (String path : paths) {
            Properties properties = new Properties();
            try (FileInputStream file = new FileInputStream(path)) {
                properties.load(file);
            }
            properties.put("bootstrap.servers", "127.0.0.1:1");
            properties.put("key.serializer", StringSerializer.class);
            properties.put("value.serializer", StringSerializer.class);
            try {
                ProducerConfig config = new ProducerConfig(properties);
                System.out.printf(
                        "%s %d %d %b%n",
                        config.getString("acks"),
                        config.getInt("retries"),
                        config.getInt("max.in.flight.requests.per.connection"),
                        config.getBoolean("enable.idempotence"));
            } catch (ConfigException refusal) {
                System.out.println("refused");
            }
        }
    }
}
