import { BelayError, objectAt, sleep, textAt, type JsonObject } from '@belay/core';
import { versionOf, type Target } from '@belay/kube';
import type { Context } from './context.ts';

export interface Entry {
  readonly target: Target;
  readonly version: string | undefined;
  readonly labels: JsonObject;
}

const pauseAfterRefusal = 2000;

/** The Workflows that match a selector, by namespace and name. It keeps only their versions and labels. */
export class Roster {
  readonly entries = new Map<string, Entry>();
  /** Whether it has been listed, and has not been refused since. */
  isCurrent = false;
  /** `entry` is as last seen, for one that has gone too. */
  onChange: (key: string, entry: Entry) => void = () => {};

  /** Never ends before the signal aborts. */
  async keep({ client, workflows, log }: Context, labelSelector: string, signal: AbortSignal): Promise<void> {
    const entryOf = (object: JsonObject): [string, Entry] => {
      const [namespace, name = ''] = ['namespace', 'name'].map((field) => textAt(object, 'metadata', field));
      const labels = objectAt(object, 'metadata', 'labels') ?? {};
      return [
        `${namespace}/${name}`,
        { target: { resource: workflows.resource, namespace, name }, version: versionOf(object), labels },
      ];
    };
    while (!signal.aborted) {
      try {
        for await (const news of client.track(workflows, { labelSelector, metadataOnly: true, signal })) {
          if (news.type === 'listed') this.#replace(new Map(news.objects.map(entryOf)));
          else this.#set(...entryOf(news.object), news.type === 'changed');
        }
      } catch (error) {
        this.isCurrent = false;
        if (!signal.aborted)
          log.error(
            { cause: BelayError.from(error).message },
            'cannot watch workflows; check the RBAC of the controller',
          );
        await sleep(pauseAfterRefusal, signal).catch(() => {});
      }
    }
  }

  #replace(listed: ReadonlyMap<string, Entry>): void {
    // The version at which one went is not known, but is later than any that was seen.
    for (const [key, entry] of this.entries)
      if (!listed.has(key)) this.#set(key, { ...entry, version: '9'.repeat(20) }, false);
    for (const [key, entry] of listed) this.#set(key, entry, true);
    this.isCurrent = true;
  }

  #set(key: string, entry: Entry, isPresent: boolean): void {
    if (isPresent) this.entries.set(key, entry);
    else this.entries.delete(key);
    this.onChange(key, entry);
  }
}
