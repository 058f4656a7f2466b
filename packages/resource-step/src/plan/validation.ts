import type { Lane } from '@belay/conditions';
import { BelayError, problemFrom, warningAt, type FieldPath, type Position, type Problem } from '@belay/core';

/** Collects the problems of one step. Parsing goes on after an error, so that all are reported at once. */
export class Validation {
  readonly problems: Problem[] = [];
  /** The problems that stop the step, as the errors that it would fail with. */
  readonly errors: BelayError[] = [];
  /** Whether a text still holds tags, and so cannot be judged yet. */
  readonly isPending: (text: string) => boolean;
  /** Whether the step has, or can be given, a pod of its own. */
  readonly inPod: boolean;
  readonly lane: Lane | undefined;

  constructor(isPending: (text: string) => boolean = () => false, inPod = false, lane?: Lane) {
    this.lane = lane;
    this.inPod = inPod;
    this.isPending = isPending;
  }

  refuse(path: FieldPath, error: BelayError): undefined {
    this.problems.push(problemFrom(path, error));
    this.errors.push(error.position === undefined ? error : error.about(String(path[0])));
    return undefined;
  }

  warn(path: FieldPath, message: string, within?: Position): void {
    this.problems.push({ ...warningAt(path, message), within });
  }

  /** What `read` returns. If it throws, the error is recorded and the result is undefined. */
  attempt<T>(path: FieldPath, read: () => T): T | undefined {
    try {
      return read();
    } catch (thrown) {
      return this.refuse(path, BelayError.from(thrown));
    }
  }

  /** The parsed text, or undefined when it is absent, pending or invalid. */
  async parse<T>(
    path: FieldPath,
    text: string | undefined,
    parser: (text: string) => T | Promise<T>,
  ): Promise<T | undefined> {
    if (!text || this.isPending(text)) return undefined;
    try {
      return await parser(text);
    } catch (thrown) {
      return this.refuse(path, BelayError.from(thrown));
    }
  }
}
