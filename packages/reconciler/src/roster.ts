import { BelayError, objectAt, sleep, textAt, type JsonObject } from '@belay/core';
import { versionOf, type Collection, type KubeClient, type Target } from '@belay/kube';

export interface Entry {
  readonly target: Target;
  readonly version: string | undefined;
  readonly labels: JsonObject;
}

export interface Watch {
  readonly client: KubeClient;
  readonly collection: Collection;
  readonly labelSelector: string;
  readonly signal: AbortSignal;
  /** Returns how long to pause before asking again. */
  readonly onRefusal: (error: BelayError) => number;
}

/** For an object that went unseen: its last version is not known, but is later than any that was seen. */
const lastVersion = '9'.repeat(20);

/** The objects that match a selector, by namespace and name. It keeps only their versions and labels. */
export class Roster {
  readonly entries = new Map<string, Entry>();
  /** Whether it has been listed, and has not been refused since. */
  isCurrent = false;
  /** `entry` is as last seen, for one that has gone too. */
  onChange: (key: string, entry: Entry) => void = () => {};
  #onListed = (): void => {};
  /** Resolves once it has been listed for the first time. */
  readonly listed = new Promise<void>((resolve) => (this.#onListed = resolve));

  /** Never ends before the signal aborts. */
  async keep({ client, collection, labelSelector, signal, onRefusal }: Watch): Promise<void> {
    const entryOf = (object: JsonObject): [string, Entry] => {
      const [namespace, name = ''] = ['namespace', 'name'].map((field) => textAt(object, 'metadata', field));
      const labels = objectAt(object, 'metadata', 'labels') ?? {};
      return [
        `${namespace}/${name}`,
        { target: { resource: collection.resource, namespace, name }, version: versionOf(object), labels },
      ];
    };
    while (!signal.aborted) {
      try {
        for await (const news of client.track(collection, { labelSelector, metadataOnly: true, signal })) {
          if (news.type === 'listed') this.#replace(new Map(news.objects.map(entryOf)));
          else this.#set(...entryOf(news.object), news.type === 'changed');
        }
      } catch (error) {
        this.isCurrent = false;
        if (!signal.aborted) await sleep(onRefusal(BelayError.from(error)), signal).catch(() => {});
      }
    }
  }

  #replace(listed: ReadonlyMap<string, Entry>): void {
    for (const [key, entry] of this.entries)
      if (!listed.has(key)) this.#set(key, { ...entry, version: lastVersion }, false);
    for (const [key, entry] of listed) this.#set(key, entry, true);
    this.isCurrent = true;
    this.#onListed();
  }

  #set(key: string, entry: Entry, isPresent: boolean): void {
    if (isPresent) this.entries.set(key, entry);
    else this.entries.delete(key);
    this.onChange(key, entry);
  }
}
