const key = 'belay.token';

interface Standing {
  readonly token?: string | undefined;
  /** Why the last session ended. */
  readonly complaint?: string | undefined;
}

/** The token lives in this tab alone: never in a cookie, which other sites can have sent, or in a URL. */
class Session extends EventTarget {
  current: Standing = { token: sessionStorage.getItem(key) ?? undefined };

  begin(token: string): void {
    sessionStorage.setItem(key, token);
    this.#become({ token });
  }

  end(complaint?: string): void {
    sessionStorage.removeItem(key);
    this.#become({ complaint });
  }

  #become(standing: Standing): void {
    this.current = standing;
    this.dispatchEvent(new Event('change'));
  }
}

export const session = new Session();
