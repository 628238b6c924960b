// Loads a trace into Perfetto's trace processor, and prints the single value that each query gives.
// Usage: node perfetto.mjs FOLDER_OF_THE_WEB_BUILD TRACE QUERY...

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { runInThisContext } from "node:vm";

const [folder, trace, ...queries] = process.argv.slice(2);

/** @param {number} value @returns {number[]} */
const varint = (value) => (value < 128 ? [value] : [(value % 128) + 128, ...varint(Math.floor(value / 128))]);

/** A protobuf field. @param {number} id @param {number | Buffer} value @returns {Buffer} */
function encode(id, value) {
  if (typeof value === "number") return Buffer.from([...varint(id * 8), ...varint(value)]);
  return Buffer.concat([Buffer.from([...varint(id * 8 + 2), ...varint(value.length)]), value]);
}

/** The strings and messages in a protobuf message that have this id. @param {Buffer} bytes @param {number} id @returns {Buffer[]} */
function decode(bytes, id) {
  const found = [];
  let at = 0;
  /** @returns {number} */
  const number = () => (bytes[at++] < 128 ? bytes[at - 1] : bytes[at - 1] - 128 + 128 * number());
  while (at < bytes.length) {
    const [tag, value] = [number(), number()];
    if (tag === id * 8 + 2) found.push(bytes.subarray(at, at + value));
    if (tag % 8 === 2) at += value;
  }
  return found;
}

// The bundle expects to be a web worker, which fetches its WebAssembly and is then handed a port.
Object.assign(globalThis, {
  self: globalThis,
  location: { href: "" },
  WorkerGlobalScope: class {},
  XMLHttpRequest: class {
    /** @param {string} _method @param {string} name */
    open(_method, name) {
      this.response = readFileSync(join(folder, name));
    }
    send() {}
  },
});
runInThisContext(`(process => { ${readFileSync(join(folder, "engine_bundle.js"), "utf8")}\n })`)();
await new Promise(setImmediate);
/** @type {Buffer[]} */
const replies = [];
const port = { postMessage: (/** @type {Uint8Array} */ reply) => replies.push(Buffer.from(reply)) };
globalThis.onmessage({ data: port });

let sequence = 0;
/** One call of `TraceProcessorRpc`. @param {number} method @param {Buffer[]} fields @returns {Buffer[]} */
function call(method, ...fields) {
  port.onmessage({ data: encode(1, Buffer.concat([encode(1, sequence++), encode(2, method), ...fields])) });
  return decode(Buffer.concat(replies.splice(0)), 1);
}

/** The results in field `id` of some replies, unless one tells of an error. @param {Buffer[]} answers @param {number} id @returns {Buffer[]} */
function results(answers, id) {
  const found = answers.flatMap((answer) => decode(answer, id));
  const error = found.flatMap((result) => decode(result, 2)).find((text) => text.length > 0);
  if (error) throw new Error(error.toString());
  return found;
}

const [APPEND, FINALISE, QUERY] = [1, 2, 3];
results(call(APPEND, encode(101, readFileSync(trace))), 201);
call(FINALISE);
for (const query of queries) {
  const answer = call(QUERY, encode(103, encode(1, Buffer.from(`select cast((${query}) as text)`))));
  const cells = results(answer, 203).flatMap((result) => decode(result, 3)).flatMap((batch) => decode(batch, 5));
  console.log(Buffer.concat(cells).toString().replaceAll("\0", ""));
}
