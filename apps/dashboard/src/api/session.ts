const key = 'belay.token';

interface SessionState {
  readonly token?: string | undefined;
  /** Why the last session ended. */
  readonly endReason?: string | undefined;
}

/** The token lives in this tab alone: never in a URL, or in a cookie, which another site could make the browser send. */
class Session extends EventTarget {
  current: SessionState = { token: sessionStorage.getItem(key) ?? undefined };

  begin(token: string): void {
    sessionStorage.setItem(key, token);
    this.#setState({ token });
  }

  end(endReason?: string): void {
    sessionStorage.removeItem(key);
    this.#setState({ endReason });
  }

  #setState(state: SessionState): void {
    this.current = state;
    this.dispatchEvent(new Event('change'));
  }
}

export const session = new Session();
