import { abortable, type JsonObject } from '@belay/core';
import type { CallOptions } from './connection.ts';
import { compareVersions, versionOf } from './objects.ts';
import type { News, SharedWatch } from './shared-watch.ts';

export interface FollowOptions extends CallOptions {
  /** The object as the caller's own write or read left it; undefined when it was not there. */
  readonly from: JsonObject | undefined;
}

interface Sources {
  readonly watch: () => SharedWatch;
  readonly name: string;
  readonly read: () => Promise<JsonObject | undefined>;
}

/**
 * The states of one object after `from`, never going back in time. Undefined means that a read found it
 * gone. A state is repeated when the watch can vouch for it again after trouble, and at each poll.
 */
export async function* follow(
  { watch, name, read }: Sources,
  { from, signal, onRetry }: FollowOptions,
): AsyncGenerator<JsonObject | undefined, never> {
  const queue: News[] = [];
  let wake = (): void => {};
  const leave = watch().join(name, versionOf(from), (news) => {
    if (news.type !== 'doubt' || queue.at(-1)?.type !== 'doubt') queue.push(news);
    wake();
  });
  try {
    for (let latest = from; ;) {
      signal?.throwIfAborted();
      const news = queue.shift();
      if (news === undefined) {
        await abortable<void>(signal, (resolve) => void (wake = resolve));
      } else if (news.type === 'trouble') {
        onRetry?.(news.error);
      } else if (news.type === 'calm') {
        yield latest;
      } else {
        // An event that cannot be placed in time may be of an earlier object of the same name.
        const order =
          news.type === 'changed' ? compareVersions(versionOf(news.object), versionOf(latest)) : undefined;
        if (order === undefined) yield (latest = await read());
        else if (order > 0 && news.type === 'changed') yield (latest = news.object);
      }
    }
  } finally {
    leave();
  }
}
