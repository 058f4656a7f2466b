/** Counts the reasons for which something is paused. */
export class Pauses {
  readonly #onResumed: () => void;
  #count = 0;

  /** `onResumed` is called whenever the last pause ends. */
  constructor(onResumed: () => void) {
    this.#onResumed = onResumed;
  }

  get isPaused(): boolean {
    return this.#count > 0;
  }

  /** Returns a function that ends this pause. Further calls of that do nothing. */
  add(): () => void {
    let isOver = false;
    this.#count++;
    return () => {
      if (!isOver && --this.#count === 0) this.#onResumed();
      isOver = true;
    };
  }
}
