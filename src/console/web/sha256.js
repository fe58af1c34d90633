// SHA-256 and HMAC. Browsers keep their own from pages like http://growler:4566, which are not "secure contexts".

const BLOCK = 64;

const isPrime = (number) => Array.from({ length: number - 2 }, (_, at) => at + 2).every((factor) => number % factor);
const PRIMES = Array.from({ length: 310 }, (_, at) => at + 2).filter(isPrime);
const fraction = (root) => ((root % 1) * 2 ** 32) | 0;
const START = PRIMES.slice(0, 8).map((prime) => fraction(Math.sqrt(prime)));
const ROUNDS = PRIMES.map((prime) => fraction(Math.cbrt(prime)));

const rotate = (word, by) => (word >>> by) | (word << (32 - by));
const toBytes = (data) => (typeof data === "string" ? new TextEncoder().encode(data) : data);

function compress(state, block) {
  const words = Array.from({ length: 16 }, (_, at) => block.getInt32(at * 4));
  for (let at = 16; at < ROUNDS.length; at++) {
    const [early, late] = [words[at - 15], words[at - 2]];
    const first = rotate(early, 7) ^ rotate(early, 18) ^ (early >>> 3);
    const second = rotate(late, 17) ^ rotate(late, 19) ^ (late >>> 10);
    words[at] = (words[at - 16] + first + words[at - 7] + second) | 0;
  }
  const mixed = ROUNDS.reduce(([a, b, c, d, e, f, g, h], constant, at) => {
    const first = h + (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) + ((e & f) ^ (~e & g)) + constant + words[at];
    const second = (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
    return [(first + second) | 0, a, b, c, (d + first) | 0, e, f, g];
  }, state);
  return state.map((word, at) => (word + mixed[at]) | 0);
}

/** `data` is a string or bytes. */
export function sha256(data) {
  const message = toBytes(data);
  const padded = new Uint8Array(Math.ceil((message.length + 9) / BLOCK) * BLOCK);
  padded.set([...message, 0x80]);
  new DataView(padded.buffer).setBigUint64(padded.length - 8, BigInt(message.length * 8));
  let state = START;
  for (let at = 0; at < padded.length; at += BLOCK) state = compress(state, new DataView(padded.buffer, at, BLOCK));
  return Uint8Array.from(state.flatMap((word) => [word >>> 24, word >>> 16, word >>> 8, word]));
}

export function hmac(key, data) {
  const block = new Uint8Array(BLOCK);
  block.set(toBytes(key).length > BLOCK ? sha256(key) : toBytes(key));
  const hashWith = (mask, rest) => sha256([...block.map((byte) => byte ^ mask), ...rest]);
  return hashWith(0x5c, hashWith(0x36, toBytes(data)));
}

export const hex = (digest) => Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
