import { setImmediate as nextTurn } from 'node:timers/promises';
import { completedLabel } from '@belay/workflow';
import { onTestFinished, vi } from 'vitest';
import type { FakeApiServer } from './api-server.fixture.ts';
import { defaultConfig } from './config/config.ts';
import { startFinalizing } from './finalize/finalize.ts';
import { needsCleanUp } from './finalize/retention.ts';
import { LeaderSession } from './leader/session.ts';
import { MetadataCache } from './metadata-cache.ts';

export function useFakeClock() {
  vi.useFakeTimers({ now: Date.UTC(2030, 0), toFake: ['Date', 'setTimeout', 'clearTimeout', 'performance'] });
  onTestFinished(() => void vi.useRealTimers());
}

/** Lets the controller do all that it can without a reply or the passing of time. */
export async function settle() {
  for (let turn = 0; turn < 40; turn++) await nextTurn();
}

/** Delivers everything in order, and lets time pass whenever nothing is in flight. */
export async function runUntil(server: FakeApiServer, isDone: () => boolean) {
  for (let round = 0; round < 3000; round++) {
    await settle();
    if (server.inFlight.length > 0) server.inFlight.shift()?.deliver();
    else if (isDone()) return;
    else vi.advanceTimersByTime(1000);
  }
  throw new Error(
    `it never ends: ${JSON.stringify([...server.objects.values()].map(({ status }) => status))}`,
  );
}

export function workflowOf(name: string, spec: object, templates: object[] = []) {
  const leaf = { name: 'leaf', container: { image: 'busybox', command: ['true'] } };
  return {
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Workflow',
    metadata: { name, namespace: 'default', uid: `uid-${name}` },
    spec: { entrypoint: 'main', ...spec, templates: [...templates, leaf] },
  };
}

export const silentMeters = {
  workflowSeen() {},
  workflowAdmitted() {},
  workflowFinished() {},
  stepFinished() {},
  statusWritten() {},
  statusConflict() {},
  custom: { record: () => [], forget() {} },
};

/** A controller without an election. It stands by, with watches of its own, until the test makes it lead. */
export function startReplica(
  server: FakeApiServer,
  runStep,
  settings = {},
  namespaceLabels = (_namespace: string) => ({}),
) {
  const [stopped, leading] = [new AbortController(), new AbortController()];
  const [unfinished, finalizing] = [new MetadataCache(), new MetadataCache()];
  const replica = {
    /** `WORKFLOW REASON` for each Event. */
    events: [] as string[],
    lateWrites: 0,
    blame: () => dependencies.crashes.blame,
    session: undefined as LeaderSession | undefined,
    stallWatches: () => dependencies.client.stallWatches(),
    lead() {
      replica.session = new LeaderSession(dependencies, unfinished);
      startFinalizing(dependencies, finalizing, leading.signal);
    },
    async drain() {
      leading.abort();
      await replica.session?.drain(10_000);
    },
    end() {
      leading.abort();
      replica.session?.end();
      stopped.abort();
    },
  };
  const dependencies = Object({
    client: server.client(() => void (replica.lateWrites += Number(stopped.signal.aborted))),
    config: () => ({ ...defaultConfig, ...settings }),
    namespaceLabels,
    mayHaveRepositories: () => false,
    workflows: {},
    crashes: { blame: { suspects: new Set(), culprit: undefined }, setActivity() {} },
    placement: () => ({
      stored: true,
      runnerFor: ({ workflow }) => runStep.bind(undefined, workflow.metadata.name),
    }),
    events: {
      record: ({ name }, { reason }) => replica.events.push(`${name} ${reason}`),
      recordWhenIdle() {},
    },
    estimates: { of() {}, learn() {} },
    log: { debug() {}, info() {}, warn() {}, error() {} },
    meters: silentMeters,
  });
  const source = {
    client: dependencies.client,
    collection: Object({ resource: { kind: 'Workflow' } }),
    signal: stopped.signal,
    onError: () => 1000,
  };
  void unfinished.run({ ...source, labelSelector: `${completedLabel}!=true` });
  void finalizing.run({ ...source, labelSelector: `${completedLabel}=true,${needsCleanUp}` });
  return replica;
}
