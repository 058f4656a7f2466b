import { onAbort, type JsonObject, type KubeObject } from '@belay/core';
import type { CallOptions } from '../http/connection.ts';
import { compareVersions, expectObject, versionOf, type Target } from '../objects.ts';
import type { Follower, News, SharedWatch } from './shared-watch.ts';

export interface FollowOptions extends CallOptions {
  /** The object as the caller's own write or read left it; undefined when it was not there. */
  readonly from: JsonObject | undefined;
}

/** One for all the followers of a client. */
export interface Sources {
  readonly watchOf: (target: Target) => SharedWatch;
  readonly read: (target: Target, options: CallOptions) => Promise<KubeObject | undefined>;
}

/**
 * The states of one object after `from`, never going back in time. Undefined means that a read found it
 * gone. A state is repeated when the watch can vouch for it again after trouble, and at each poll.
 */
export async function* follow(
  sources: Sources,
  target: Target,
  options: FollowOptions,
): AsyncGenerator<KubeObject | undefined, never> {
  const inbox = new Inbox(options.from && expectObject(options.from, target));
  const watch = sources.watchOf(target);
  watch.join(target.name, inbox);
  const stopListening = onAbort(options.signal, () => inbox.hear({ type: 'doubt' }));
  try {
    for (;;) {
      options.signal?.throwIfAborted();
      const news = inbox.take();
      if (news === undefined) await inbox.arrival();
      else if (news.type === 'trouble') options.onRetry?.(news.error);
      else if (news.type === 'calm') yield inbox.latest;
      else yield (inbox.latest = news.type === 'changed' ? news.object : await sources.read(target, options));
    }
  } finally {
    stopListening();
    watch.leave(target.name, inbox);
  }
}

/** The news of one object that has not been acted on. Thousands wait at once, so it holds no closures. */
class Inbox implements Follower {
  latest: KubeObject | undefined;
  readonly #queue: News[] = [];
  #wake: (() => void) | undefined;

  constructor(from: KubeObject | undefined) {
    this.latest = from;
  }

  hear(news: News): void {
    if (news.type !== 'doubt' || this.#queue.at(-1)?.type !== 'doubt') this.#queue.push(news);
    this.#wake?.();
  }

  arrival(): Promise<void> {
    return new Promise((resolve) => void (this.#wake = resolve));
  }

  /** The next news, passing over changes that are no later than `latest`. */
  take(): News | undefined {
    for (;;) {
      const news = this.#queue.shift();
      if (news?.type !== 'changed') return news;
      const order = compareVersions(versionOf(news.object), versionOf(this.latest));
      // An event that cannot be placed in time may be of an earlier object of the same name.
      if (order === undefined) return { type: 'doubt' };
      if (order > 0) return news;
    }
  }
}
