const key = 'belay.token';

interface SessionState {
  readonly isSignedIn: boolean;
  /** Undefined under single sign-on, whose cookie the page cannot read. */
  readonly token?: string | undefined;
  /** Why the last session ended. */
  readonly endReason?: string | undefined;
}

/** A token lives in this tab alone: never in a URL, or in a cookie, which another site could make the browser send. */
class Session extends EventTarget {
  current: SessionState = {
    isSignedIn: sessionStorage.getItem(key) !== null,
    token: sessionStorage.getItem(key) ?? undefined,
  };

  /** Without a token, requests rely on the cookie of single sign-on. */
  begin(token?: string): void {
    if (token !== undefined) sessionStorage.setItem(key, token);
    this.#setState({ isSignedIn: true, token });
  }

  end(endReason?: string): void {
    sessionStorage.removeItem(key);
    this.#setState({ isSignedIn: false, endReason });
  }

  #setState(state: SessionState): void {
    this.current = state;
    this.dispatchEvent(new Event('change'));
  }
}

export const session = new Session();
