// KafkaJS behind the line protocol of ../README.md.
"use strict";

const readline = require("node:readline");
const zstd = require("@bokuweb/zstd-wasm");
const kafkajs = require("kafkajs");
const lz4js = require("lz4js");
const xxh32 = require("lz4js/xxh32");
const snappyjs = require("snappyjs");

const { CompressionCodecs, CompressionTypes, ConfigResourceTypes } = kafkajs;
const CODECS = { none: "None", gzip: "GZIP", snappy: "Snappy", lz4: "LZ4", zstd: "ZSTD" };

// Kafka takes only frames that declare their blocks independent. lz4js never does, though up to
// 4 MiB it writes a single block.
function compressLz4(buffer) {
  const frame = lz4js.compress(buffer);
  frame[4] |= 0x20;
  frame[6] = xxh32.hash(0, frame, 4, 2) >> 8;
  return frame;
}

// KafkaJS has only gzip of its own.
const lz4 = { compress: compressLz4, decompress: lz4js.decompress };
const snappy = { compress: snappyjs.compress, decompress: snappyjs.uncompress };
for (const [name, library] of Object.entries({ Snappy: snappy, LZ4: lz4, ZSTD: zstd })) {
  CompressionCodecs[CompressionTypes[name]] = () => ({
    compress: async (encoder) => Buffer.from(library.compress(encoder.buffer)),
    decompress: async (buffer) => Buffer.from(library.decompress(buffer)),
  });
}

function connect(clientId = "driver") {
  const logCreator = () => (entry) => console.error(JSON.stringify(entry.log));
  return new kafkajs.Kafka({ clientId, brokers: [process.argv[2]], logCreator });
}

const admin = connect().admin();
const members = new Map();

function convert({ partition, message }) {
  return {
    key: message.key?.toString() ?? null,
    value: message.value?.toString() ?? null,
    headers: Object.entries(message.headers).flatMap(([name, values]) =>
      [values].flat().map((value) => [name, value.toString()]),
    ),
    partition,
    offset: Number(message.offset),
    timestamp: Number(message.timestamp),
  };
}

function headersByName(pairs) {
  const headers = {};
  for (const [name, value] of pairs) {
    (headers[name] ??= []).push(value);
  }
  return headers;
}

function entries(settings) {
  return Object.entries(settings).map(([name, value]) => ({ name, value }));
}

async function subscribe(member, groupId, topic) {
  const consumer = connect(member).consumer({ groupId, heartbeatInterval: 200, maxWaitTimeInMs: 100 });
  await consumer.connect();
  await consumer.subscribe({ topic, fromBeginning: true });
  return consumer;
}

async function describeSettings(topic) {
  const resources = [{ type: ConfigResourceTypes.TOPIC, name: topic }];
  return (await admin.describeConfigs({ resources })).resources[0].configEntries;
}

function valuesByName(settings) {
  return Object.fromEntries(settings.map((each) => [each.configName, each.configValue]));
}

const operations = {
  version: () => require("kafkajs/package.json").version,

  async produce({ topic, codec, records }) {
    const producer = connect().producer({ createPartitioner: kafkajs.Partitioners.DefaultPartitioner });
    const messages = records.map((record) => ({ ...record, headers: headersByName(record.headers) }));
    await producer.connect();
    await producer.send({ topic, messages, compression: CompressionTypes[CODECS[codec]] });
    await producer.disconnect();
  },

  // KafkaJS reads only as a member of a group.
  async read({ topic, offset, count }) {
    const consumer = await subscribe("reader", `${topic}-from-${offset}`, topic);
    const records = [];
    await new Promise((resolve, reject) => {
      const eachMessage = async (found) => records.push(convert(found)) === count && resolve();
      consumer.on(consumer.events.CRASH, (event) => reject(event.payload.error));
      consumer.run({ autoCommit: false, eachMessage }).catch(reject);
      consumer.seek({ topic, partition: 0, offset: String(offset) });
    });
    await consumer.disconnect();
    return records.slice(0, count);
  },

  async offset_at({ topic, timestamp }) {
    return Number((await admin.fetchTopicOffsetsByTimestamp(topic, timestamp))[0].offset);
  },

  async join({ member, group, topic }) {
    const consumer = await subscribe(member, group, topic);
    const records = [];
    members.set(member, { consumer, records });
    await consumer.run({ eachMessage: async (found) => records.push(convert(found)) });
  },

  received: ({ member }) => members.get(member).records,

  leave: ({ member }) => members.get(member).consumer.disconnect(),

  async create_topic({ topic, partitions, settings }) {
    const topics = [{ topic, numPartitions: partitions, configEntries: entries(settings) }];
    // Its wait for leaders fails if Kafka's metadata has yet to show the topic.
    if (!(await admin.createTopics({ topics, waitForLeaders: false }))) {
      throw new Error("the topic already exists");
    }
  },

  async count_partitions({ topic }) {
    return (await admin.fetchTopicMetadata({ topics: [topic] })).topics[0].partitions.length;
  },

  grow_topic: ({ topic, partitions }) =>
    admin.createPartitions({ topicPartitions: [{ topic, count: partitions }] }),

  // KafkaJS has only the request that replaces every setting, so it sends the others again.
  async alter_topic({ topic, settings }) {
    const isSet = (each) => each.configSource === kafkajs.ConfigSource.TOPIC_CONFIG;
    const kept = valuesByName((await describeSettings(topic)).filter(isSet));
    const configEntries = entries({ ...kept, ...settings });
    await admin.alterConfigs({ resources: [{ type: ConfigResourceTypes.TOPIC, name: topic, configEntries }] });
  },

  topic_settings: async ({ topic }) => valuesByName(await describeSettings(topic)),

  delete_records: ({ topic, offset }) =>
    admin.deleteTopicRecords({ topic, partitions: [{ partition: 0, offset: String(offset) }] }),

  delete_topic: ({ topic }) => admin.deleteTopics({ topics: [topic] }),

  list_groups: async () => (await admin.listGroups()).groups.map((group) => group.groupId),

  async group_offset({ group, topic }) {
    const [{ partitions }] = await admin.fetchOffsets({ groupId: group, topics: [topic] });
    return Number(partitions.find((each) => each.partition === 0).offset);
  },

  delete_group: ({ group }) => admin.deleteGroups([group]),
};

async function main() {
  await zstd.init();
  await admin.connect();
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const request = JSON.parse(line);
    try {
      console.log(JSON.stringify({ result: (await operations[request.op](request)) ?? null }));
    } catch (error) {
      console.log(JSON.stringify({ error: error.stack }));
    }
  }
  process.exit(0);
}

main();
