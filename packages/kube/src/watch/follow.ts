import { onAbort, type JsonObject, type KubeObject } from '@belay/core';
import type { CallOptions } from '../http/connection.ts';
import { compareVersions, expectObject, type Target } from '../objects.ts';
import type { Follower, WatchNotice, SharedWatch } from './shared-watch.ts';

export interface FollowOptions extends CallOptions {
  /** The object as the caller's own write or read left it; undefined when it was not there. */
  readonly from: JsonObject | undefined;
  /** Reads the object when the watch cannot say what it is. The default is a GET. */
  readonly read?: FollowSources['read'] | undefined;
}

/** Shared by all the followers of a client. */
export interface FollowSources {
  readonly watchOf: (target: Target) => SharedWatch;
  readonly read: (target: Target, options: CallOptions) => Promise<KubeObject | undefined>;
}

/**
 * The states of one object after `from`, never going back in time. Undefined means that a read found it gone. A
 * state is repeated when the watch has recovered from an error, and at each poll.
 */
export async function* follow(
  sources: FollowSources,
  target: Target,
  options: FollowOptions,
): AsyncGenerator<KubeObject | undefined, never> {
  const notices = new NoticeQueue(options.from && expectObject(options.from, target));
  const watch = sources.watchOf(target);
  watch.join(target.name, notices);
  const stopListening = onAbort(options.signal, () => notices.notify({ type: 'reread' }));
  try {
    for (;;) {
      options.signal?.throwIfAborted();
      const notice = notices.take();
      if (notice === undefined) await notices.arrival();
      else if (notice.type === 'retrying') options.onRetry?.(notice.error);
      else if (notice.type === 'recovered') yield notices.latest;
      else
        yield (notices.latest =
          notice.type === 'changed' ? notice.object : await (options.read ?? sources.read)(target, options));
    }
  } finally {
    stopListening();
    watch.leave(target.name, notices);
  }
}

/** The unhandled notices about one object. Thousands wait at once, so it holds no closures. */
class NoticeQueue implements Follower {
  latest: KubeObject | undefined;
  readonly #queue: WatchNotice[] = [];
  #wake: (() => void) | undefined;

  constructor(from: KubeObject | undefined) {
    this.latest = from;
  }

  notify(notice: WatchNotice): void {
    if (notice.type !== 'reread' || this.#queue.at(-1)?.type !== 'reread') this.#queue.push(notice);
    this.#wake?.();
  }

  arrival(): Promise<void> {
    return new Promise((resolve) => void (this.#wake = resolve));
  }

  /** The next notice, skipping changes that are no newer than `latest`. */
  take(): WatchNotice | undefined {
    const seen = this.latest?.metadata.resourceVersion;
    for (;;) {
      const notice = this.#queue.shift();
      if (notice?.type !== 'changed') return notice;
      const order = compareVersions(notice.object.metadata.resourceVersion, seen);
      // An event that cannot be placed in time may be of an earlier object of the same name.
      if (order === undefined) return { type: 'reread' };
      if (order > 0) return notice;
    }
  }
}
