// Drives kafkajs. The protocol is in integration/clients/program.go.
"use strict";

const console = require("node:console");
const process = require("node:process");
const readline = require("node:readline");
const { CompressionTypes, Kafka } = require("kafkajs");

const [address, ...settingArguments] = process.argv.slice(2);

/**
 * The codecs that kafkajs has without plug-ins.
 * @type {Record<string, CompressionTypes>}
 */
const codecs = { none: CompressionTypes.None, gzip: CompressionTypes.GZIP };

/** @type {Map<string, import("kafkajs").Producer>} */
const producers = new Map();

/** @type {import("kafkajs").Consumer[]} */
const consumers = [];

/**
 * Returns the settings for one kind of client. A value is JSON, or else a string.
 * @param {string} kind
 * @returns {Record<string, unknown>}
 */
function settings(kind) {
  /** @type {Record<string, unknown>} */
  const found = {};
  for (const argument of settingArguments) {
    const [, scope, key, value] = /^(\w+):([^=]+)=(.*)$/s.exec(argument) ?? [];
    if (scope !== kind) continue;
    try {
      found[key] = JSON.parse(value);
    } catch {
      found[key] = value;
    }
  }
  return found;
}

/**
 * Both the Kafka object and the client made from it get the settings, and each takes those that it knows.
 * @param {string} kind
 * @returns {Kafka}
 */
function kafka(kind) {
  return new Kafka({
    brokers: [address],
    // The default logger writes to standard output.
    logCreator: () => (entry) => console.error(entry.label, JSON.stringify(entry.log)),
    ...settings(kind),
  });
}

/**
 * @param {string} topic
 * @param {number} numPartitions
 * @returns {Promise<void>}
 */
async function create(topic, numPartitions) {
  const admin = kafka("admin").admin(settings("admin"));
  await admin.connect();
  if (!(await admin.createTopics({ topics: [{ topic, numPartitions, replicationFactor: 1 }] }))) {
    throw new Error(`${topic} exists`);
  }
  await admin.disconnect();
}

/**
 * @param {string} topic
 * @param {string} codec
 * @param {string[]} records Each is KEY:VALUE.
 * @returns {Promise<void>}
 */
async function produce(topic, codec, records) {
  let producer = producers.get(codec);
  if (!producer) {
    producer = kafka("producer").producer(settings("producer"));
    producers.set(codec, producer);
    await producer.connect();
  }
  const messages = records.map((record) => {
    const colon = record.indexOf(":");
    return { key: record.slice(0, colon), value: record.slice(colon + 1) };
  });
  await producer.send({ topic, compression: codecs[codec], messages });
}

/**
 * @param {string} topic
 * @param {string} groupId
 * @returns {Promise<void>}
 */
async function consume(topic, groupId) {
  const consumer = kafka("consumer").consumer({ groupId, ...settings("consumer") });
  consumers.push(consumer);
  consumer.on(consumer.events.CRASH, ({ payload }) => {
    if (!payload.restart) fail(payload.error);
  });
  await consumer.connect();
  await consumer.subscribe({ topics: [topic], fromBeginning: true });
  await consumer.run({
    eachMessage: async ({ partition, message }) => {
      console.log(`record ${partition} ${message.offset} ${message.key} ${message.value}`);
    },
  });
}

/**
 * @param {unknown} error
 * @returns {never}
 */
function fail(error) {
  console.error(error);
  process.exit(1);
}

/** @returns {Promise<void>} */
async function main() {
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const [command, topic, argument, ...records] = line.split(" ");
    if (command === "create") await create(topic, Number(argument));
    else if (command === "produce") await produce(topic, argument, records);
    else if (command === "consume") await consume(topic, argument);
    else throw new Error(`unknown command: ${line}`);
    console.log("ok");
  }
  await Promise.all([...consumers, ...producers.values()].map((client) => client.disconnect()));
  // After a reconnection, kafkajs can leave a socket open that would keep Node running.
  process.exit(0);
}

main().catch(fail);
