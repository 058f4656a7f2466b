/** A mark that says whether the workflow is heavy, and its UID. */
const slotLength = 37;
/** Far more than are ever active at once. */
const slots = 4096;

/** The workflows that are active, and a heartbeat, in memory that the watchdog thread reads without being woken. */
export class Activity {
  readonly memory: SharedArrayBuffer;
  /** A slot for each UID, and then the heartbeat. */
  readonly #bytes: Buffer;
  readonly #slotOf = new Map<string, number>();
  readonly #freed: number[] = [];

  constructor(memory = new SharedArrayBuffer(slots * slotLength + 1)) {
    this.memory = memory;
    this.#bytes = Buffer.from(memory);
  }

  set(uid: string, isHeavy: boolean): void {
    if (!this.#slotOf.has(uid) && this.#slotOf.size === slots) return;
    const start = this.#slotOf.get(uid) ?? this.#freed.pop() ?? this.#slotOf.size * slotLength;
    this.#slotOf.set(uid, start);
    this.#bytes.write((isHeavy ? '!' : ' ') + uid, start, slotLength, 'latin1');
  }

  delete(uid: string): void {
    const start = this.#slotOf.get(uid);
    if (start === undefined) return;
    this.#slotOf.delete(uid);
    this.#freed.push(start);
    this.#bytes.fill(0, start, start + slotLength);
  }

  get uids(): Record<'active' | 'heavy', string[]> {
    const text = this.#bytes.toString('latin1', 0, slots * slotLength);
    return { active: text.match(/[\da-f-]{36}/g) ?? [], heavy: text.match(/(?<=!)[\da-f-]{36}/g) ?? [] };
  }

  /** Changes with each `beat`. */
  get heartbeat(): number {
    return Atomics.load(this.#bytes, slots * slotLength);
  }

  beat(): void {
    Atomics.add(this.#bytes, slots * slotLength, 1);
  }
}
