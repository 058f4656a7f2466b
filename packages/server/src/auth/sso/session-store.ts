import { annotationOf, mapConcurrently, type KubeObject } from '@belay/core';
import { hasStatus, type Collection, type KubeClient } from '@belay/kube';
import { limits } from '../../limits.ts';
import { withoutWaiting } from './own-requests.ts';
import {
  configMapNameOf,
  configMapOf,
  expiryAnnotation,
  sessionIn,
  sessionLabel,
  subjectAnnotation,
  type Session,
  type SessionKey,
} from './session-format.ts';

/** Sessions in one namespace. Nothing is cached, so one that is deleted has ended on every replica. */
export class SessionStore {
  readonly #client: KubeClient;
  readonly #namespace: string;

  /** `client` has the server's own rights. */
  constructor(client: KubeClient, namespace: string) {
    this.#client = client;
    this.#namespace = namespace;
  }

  async create(session: Session, key: SessionKey): Promise<void> {
    await this.#client
      .create(await this.#configMaps(), configMapOf(session, key), {
        ...withoutWaiting(),
        metadataOnly: true,
      })
      .catch((error: unknown) => {
        // The name is random, so this is a repeat after a lost reply.
        if (!hasStatus(error, 409)) throw error;
      });
  }

  /** Undefined if there is none, or it has expired. */
  async find(key: SessionKey): Promise<Session | undefined> {
    const name = configMapNameOf(key.cookie);
    if (name === undefined) return undefined;
    const stored = await this.#client.find({ ...(await this.#configMaps()), name }, withoutWaiting());
    const session = stored && sessionIn(stored, key);
    return session && session.expiresAt > Date.now() ? session : undefined;
  }

  async delete(cookie: string): Promise<void> {
    const name = configMapNameOf(cookie);
    if (name) await this.#delete(name);
  }

  /** Deletes the sessions that have expired, and this person's oldest ones if they have too many. */
  async prune(subject: string): Promise<void> {
    const options = { ...withoutWaiting(), labelSelector: sessionLabel, metadataOnly: true };
    const { items } = await this.#client.list(await this.#configMaps(), options);
    await mapConcurrently(sessionsToDelete(items, subject, Date.now()), 4, (name) => this.#delete(name));
  }

  async #delete(name: string): Promise<void> {
    await this.#client.delete({ ...(await this.#configMaps()), name }, {}, withoutWaiting());
  }

  async #configMaps(): Promise<Collection> {
    const resource = await this.#client.discovery.resolveKind('v1', 'ConfigMap', withoutWaiting());
    return { resource, namespace: this.#namespace };
  }
}

export function sessionsToDelete(stored: readonly KubeObject[], subject: string, now: number): string[] {
  const sessions = stored
    .map((each) => ({
      name: each.metadata.name ?? '',
      isTheirs: annotationOf(each, subjectAnnotation) === subject,
      createdAt: Date.parse(each.metadata.creationTimestamp ?? ''),
      expiresAt: Date.parse(annotationOf(each, expiryAnnotation) ?? ''),
    }))
    .filter(({ name }) => name.startsWith('belay-session-'));
  const surplus = sessions
    .filter(({ isTheirs, expiresAt }) => isTheirs && expiresAt > now)
    .sort((a, b) => b.createdAt - a.createdAt || b.expiresAt - a.expiresAt)
    .slice(limits.sessionsPerPerson);
  return [...sessions.filter(({ expiresAt }) => expiresAt <= now), ...surplus].map(({ name }) => name);
}
