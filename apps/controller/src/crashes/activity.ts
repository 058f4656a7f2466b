const uidLength = 36;
/** Far more than are ever active at once. */
const slots = 4096;

/** The workflows that are active, and a heartbeat, in memory that the watchdog thread reads without being woken. */
export class Activity {
  readonly memory: SharedArrayBuffer;
  /** A slot for each UID, and then the heartbeat. */
  readonly #bytes: Buffer;
  readonly #slotOf = new Map<string, number>();
  readonly #freed: number[] = [];

  constructor(memory = new SharedArrayBuffer(slots * uidLength + 1)) {
    this.memory = memory;
    this.#bytes = Buffer.from(memory);
  }

  add(uid: string): void {
    if (this.#slotOf.has(uid) || this.#slotOf.size === slots) return;
    const start = this.#freed.pop() ?? this.#slotOf.size * uidLength;
    this.#slotOf.set(uid, start);
    this.#bytes.write(uid, start, uidLength, 'latin1');
  }

  delete(uid: string): void {
    const start = this.#slotOf.get(uid);
    if (start === undefined) return;
    this.#slotOf.delete(uid);
    this.#freed.push(start);
    this.#bytes.fill(0, start, start + uidLength);
  }

  get uids(): string[] {
    return this.#bytes.toString('latin1', 0, slots * uidLength).match(/[\da-f-]{36}/g) ?? [];
  }

  /** Changes with each `beat`. */
  get heartbeat(): number {
    return Atomics.load(this.#bytes, slots * uidLength);
  }

  beat(): void {
    Atomics.add(this.#bytes, slots * uidLength, 1);
  }
}
