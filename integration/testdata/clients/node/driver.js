// Drives kafkajs. The protocol is in integration/clients/program.go.
"use strict";

const console = require("node:console");
const process = require("node:process");
const readline = require("node:readline");
const { CompressionTypes, Kafka, KafkaJSProtocolError } = require("kafkajs");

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

/** @type {import("kafkajs").Producer} */
let transactional;

/** @type {import("kafkajs").Transaction} */
let transaction;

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
  await producer.send({ topic, compression: codecs[codec], messages: messages(records) });
}

/**
 * @param {string[]} records Each is KEY:VALUE.
 * @returns {import("kafkajs").Message[]}
 */
function messages(records) {
  return records.map((record) => {
    const colon = record.indexOf(":");
    return { key: record.slice(0, colon), value: record.slice(colon + 1) };
  });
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
    ...settings("consumer"),
    eachMessage: async ({ partition, message }) => {
      console.log(`record ${partition} ${message.offset} ${message.key} ${message.value}`);
    },
  });
}

/**
 * @param {string} transactionalId
 * @returns {Promise<void>}
 */
async function init(transactionalId) {
  const required = { transactionalId, idempotent: true, maxInFlightRequests: 1 };
  transactional = kafka("producer").producer({ ...required, ...settings("producer") });
  producers.set("transactional", transactional);
  await transactional.connect();
  // kafkajs asks for the producer's epoch only when a transaction begins.
  await (await transactional.transaction()).abort();
}

/**
 * @param {string} topic
 * @param {string[]} records Each is KEY:VALUE.
 * @returns {Promise<void>}
 */
async function begin(topic, records) {
  transaction = await transactional.transaction();
  await transaction.send({ topic, messages: messages(records) });
}

/**
 * @param {string} topic
 * @param {string} consumerGroupId
 * @param {string[]} positions Each is PARTITION:OFFSET.
 * @returns {Promise<void>}
 */
async function sendOffsets(topic, consumerGroupId, positions) {
  const partitions = positions.map((position) => {
    const [partition, offset] = position.split(":");
    return { partition: Number(partition), offset };
  });
  await transaction.sendOffsets({ consumerGroupId, topics: [{ topic, partitions }] });
}

/** @returns {Promise<string>} The answer. */
async function commit() {
  try {
    await transaction.commit();
    return "ok";
  } catch (error) {
    // What a broker answers in place of PRODUCER_FENCED, at the versions that kafkajs speaks.
    if (error instanceof KafkaJSProtocolError && error.type === "INVALID_PRODUCER_EPOCH") return "fenced";
    throw error;
  }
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
    const [command, ...words] = line.split(" ");
    const [topic, argument, ...records] = words;
    let answer = "ok";
    if (command === "create") await create(topic, Number(argument));
    else if (command === "produce") await produce(topic, argument, records);
    else if (command === "consume") await consume(topic, argument);
    else if (command === "init") await init(words[0]);
    else if (command === "begin") await begin(topic, words.slice(1));
    else if (command === "offsets") await sendOffsets(topic, argument, records);
    else if (command === "commit") answer = await commit();
    else if (command === "abort") await transaction.abort();
    else throw new Error(`unknown command: ${line}`);
    console.log(answer);
  }
  await Promise.all([...consumers, ...producers.values()].map((client) => client.disconnect()));
  // After a reconnection, kafkajs can leave a socket open that would keep Node running.
  process.exit(0);
}

main().catch(fail);
