import { abortable, sameJson } from '@belay/core';
import { completedLabel, heldLocksIn, isFinished, resumed, type NodeStatus } from '@belay/workflow';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { FakeApiServer, type Fault } from '../api-server.fixture.ts';
import { runUntil, settle, startReplica, useFakeClock, workflowOf } from '../replica.fixture.ts';

const synchronization = { mutexes: [{ name: 'lock' }] };
const locked = { name: 'locked', synchronization, container: { image: 'busybox', command: ['true'] } };
const step = (name: string, template = 'leaf') => ({ name, template });
const main = (...steps: object[][]) => ({ name: 'main', steps });

/** Steps whose names begin with `locked` need the mutex, and the step named `fails` fails. */
const workflows = [
  {
    phase: 'Succeeded',
    object: workflowOf('gated', { onExit: 'leaf' }, [
      main([step('a'), step('gate', 'gate')], [step('locked', 'locked'), step('b')]),
      { name: 'gate', suspend: {} },
      locked,
    ]),
  },
  {
    phase: 'Succeeded',
    object: workflowOf('holder', { synchronization }, [main([step('locked-a')], [step('locked-b')])]),
  },
  {
    phase: 'Failed',
    object: workflowOf('failing', {}, [main([step('locked', 'locked')], [step('fails')]), locked]),
  },
  { phase: 'Failed', object: workflowOf('invalid', {}) },
];

const edits = {
  suspend: (object) => ({ ...object, spec: { ...object.spec, suspend: true } }),
  resume: (object) => resumed(object, undefined, Date.now()),
  stop: (object) => ({ ...object, spec: { ...object.spec, shutdown: 'Stop' } }),
  label: ({ metadata, ...object }) => ({
    ...object,
    metadata: { ...metadata, labels: { ...metadata.labels, edited: metadata.resourceVersion } },
  }),
};

const isCompleted = (object) => object.metadata.labels?.[completedLabel] === 'true';
const nodesOf = (object) => Object.values<NodeStatus>(object.status?.nodes ?? {});
/** Later steps are linked to a finished node, and progress is counted again. */
const resultOf = ({ children: _children, progress: _progress, ...result } = Object()) => result;

/** A server, a leader, a standby and pods. Whatever breaks a rule is noted in `violations`. */
class Simulation {
  readonly server = new FakeApiServer();
  readonly violations: string[] = [];
  readonly replicas = [this.#newReplica(), this.#newReplica()];
  /** By node id. A pod outlives the leader that started it. */
  readonly pods = new Map<
    string,
    { key: string; needsLock: boolean; isLive: boolean; ended: Promise<object>; end(result: object): void }
  >();
  #isHandingOver = false;

  constructor() {
    this.server.onReplace = (before, after) => this.#checkWrite(before, after);
    this.replicas[0]?.lead();
  }

  /** `choice` picks among what is in flight. A fault applies only to writes. */
  deliver(choice: number, fault?: Fault) {
    const { inFlight } = this.server;
    const candidates = inFlight.filter(({ isWrite }) => isWrite || !fault);
    const chosen = candidates[choice % candidates.length];
    if (chosen) inFlight.splice(inFlight.indexOf(chosen), 1)[0]?.deliver(fault);
  }

  submit(choice: number) {
    const { object } = workflows[choice % workflows.length] ?? {};
    if (object && !this.server.objects.has(object.metadata.name)) this.server.put(object);
  }

  edit(choice: number, edit) {
    const unfinished = [...this.server.objects.values()].filter((object) => !isCompleted(object));
    if (unfinished.length > 0) this.server.put(edit(unfinished[choice % unfinished.length]));
  }

  async changeLeader(choice: number, isGraceful: boolean) {
    if (this.#isHandingOver) return;
    this.#isHandingOver = true;
    const [leader, standby] = this.replicas.slice(-2);
    if (isGraceful) await leader?.drain();
    leader?.end();
    // A write that is in flight arrives, or is lost, before the Lease passes on.
    for (const write of this.server.inFlight.filter(({ isWrite }) => isWrite)) {
      this.server.inFlight.splice(this.server.inFlight.indexOf(write), 1);
      if (choice % 2 === 0) write.deliver();
    }
    standby?.lead();
    this.replicas.push(this.#newReplica());
    this.#isHandingOver = false;
  }

  #newReplica() {
    return startReplica(this.server, (workflow, start, context) => this.#runStep(workflow, start, context));
  }

  async #runStep(workflow: string, { node, nodeName, idempotencyKey }, { signal, detached, onRunning }) {
    const stored = this.server.objects.get(workflow).status?.nodes?.[node];
    this.#check(stored !== undefined, `${nodeName} ran before its node was stored`);
    this.#check(!stored || !isFinished(stored), `${nodeName} ran again after its result was stored`);
    const pod = this.pods.get(node) ?? this.#createPod(node, nodeName, idempotencyKey);
    this.#check(pod.key === idempotencyKey, `${nodeName} got a second idempotency key`);
    onRunning();
    return abortable(signal, (resolve) => void pod.ended.then(resolve)).catch(() => {
      if (!detached.aborted) pod.end({ phase: 'Failed' });
      return { phase: 'Failed' };
    });
  }

  #createPod(node: string, name: string, key: string) {
    const needsLock = name.includes('.locked');
    const isLockFree = ![...this.pods.values()].some((other) => other.needsLock && other.isLive);
    this.#check(isLockFree || !needsLock, `${name} ran while another step had the mutex`);
    let end = (_result: object) => {};
    const ended = new Promise<object>((resolve) => (end = resolve)).finally(() => (pod.isLive = false));
    const pod = { key, needsLock, isLive: true, ended, end };
    this.pods.set(node, pod);
    this.server.inFlight.push({
      deliver: () => end({ phase: name.endsWith('.fails') ? 'Failed' : 'Succeeded' }),
    });
    return pod;
  }

  #checkWrite(before, after) {
    const { name } = after.metadata;
    for (const node of nodesOf(before).filter(isFinished))
      this.#check(
        sameJson(resultOf(node), resultOf(after.status.nodes?.[node.id])),
        `the finished node ${JSON.stringify(node)} became ${JSON.stringify(after.status.nodes?.[node.id])}`,
      );
    this.#check(sameJson(before.spec, after.spec), `an edit of the spec of ${name} was lost`);
    this.#check(
      before.metadata.labels?.edited === after.metadata.labels.edited,
      `a label of ${name} was lost`,
    );
    this.#check(!isCompleted(before), `${name} was written after its end`);
    const newSteps = nodesOf(after).filter(({ id, type }) => type === 'Pod' && !before.status?.nodes?.[id]);
    this.#check(
      newSteps.length === 0 || !before.spec.suspend || before.spec.shutdown,
      `${name} began a step while it was suspended`,
    );
    const holders = [...this.server.objects.values()].flatMap(({ status }) => [
      ...heldLocksIn(status?.synchronization).keys(),
    ]);
    this.#check(holders.length <= 1, `${holders.join(' and ')} hold the mutex together`);
  }

  #check(holds: boolean, violation: string) {
    if (!holds) this.violations.push(violation);
  }
}

const actions = {
  deliver: (simulation: Simulation, choice: number) => simulation.deliver(choice),
  wait: (_: Simulation, choice: number) => vi.advanceTimersByTime(200 * (1 + (choice % 20))),
  submit: (simulation: Simulation, choice: number) => simulation.submit(choice),
  refuse: (simulation: Simulation, choice: number) => simulation.deliver(choice, 'refuse'),
  loseReply: (simulation: Simulation, choice: number) => simulation.deliver(choice, 'loseReply'),
  suspend: (simulation: Simulation, choice: number) => simulation.edit(choice, edits.suspend),
  resume: (simulation: Simulation, choice: number) => simulation.edit(choice, edits.resume),
  stop: (simulation: Simulation, choice: number) => simulation.edit(choice, edits.stop),
  label: (simulation: Simulation, choice: number) => simulation.edit(choice, edits.label),
  crash: (simulation: Simulation, choice: number) => void simulation.changeLeader(choice, false),
  handOver: (simulation: Simulation, choice: number) => void simulation.changeLeader(choice, true),
};

function schedules(weights: Partial<Record<keyof typeof actions, number>>) {
  const names = Object.entries({ deliver: 150, wait: 10, submit: 10, resume: 5, ...weights }).flatMap(
    ([name, weight]) => Array(weight).fill(name),
  );
  return fc.array(fc.noBias(fc.tuple(fc.constantFrom(...names), fc.nat(99))), {
    maxLength: 400,
    size: 'max',
  });
}

/** After the schedule there are no more faults, and users resume whatever waits for them. */
async function expectRightEnd(schedule: [keyof typeof actions, number][]) {
  const simulation = new Simulation();
  const { server, replicas, violations } = simulation;
  try {
    for (const [name, choice] of schedule) {
      actions[name](simulation, choice);
      await settle();
    }
    workflows.forEach((_, index) => simulation.submit(index));
    await runUntil(server, () => {
      const unfinished = [...server.objects.values()].filter((object) => !isCompleted(object));
      for (const object of unfinished) server.put(edits.resume(object));
      return unfinished.length === 0 && replicas.every(({ session }) => !session?.running);
    });
  } finally {
    for (const replica of replicas) replica.end();
    vi.clearAllTimers();
  }
  expect(violations).toEqual([]);
  expect(replicas.filter(({ lateWrites }) => lateWrites > 0)).toEqual([]);
  const events = replicas.flatMap((replica) => replica.events);
  for (const { object, phase } of workflows) {
    const { name } = object.metadata;
    const { spec, status } = server.objects.get(name);
    expect(
      spec.shutdown ? [phase, 'Failed'] : [phase],
      `${name}: ${nodesOf({ status })
        .map((node) => node.message)
        .join()}`,
    ).toContain(status.phase);
    expect(nodesOf({ status }).filter((node) => !isFinished(node))).toEqual([]);
    // A leader that has ended, or whose repeated write is refused, never learns that it stored the ending.
    const reports = events.filter((event) => event === `${name} Workflow${status.phase}`);
    expect(
      schedule.some(([action]) => ['crash', 'handOver', 'refuse'].includes(action)) ? [0, 1] : [1],
    ).toContain(reports.length);
  }
}

test.for([
  ['other writers', { suspend: 4, stop: 1, label: 6 }],
  ['refused writes and lost replies', { refuse: 4, loseReply: 8 }],
  ['changes of leader', { crash: 2, handOver: 2 }],
  ['all of those', { suspend: 2, stop: 1, label: 2, refuse: 2, loseReply: 4, crash: 1, handOver: 1 }],
] as const)('workflows end right, and nothing is lost or repeated, through %s', async ([, weights]) => {
  useFakeClock();
  await fc.assert(fc.asyncProperty(schedules(weights), expectRightEnd), {
    seed: 13,
    numRuns: 25,
    endOnFailure: true,
  });
});

test('a new leader whose watch has fallen behind does not grant a mutex that is held', async () => {
  useFakeClock();
  const { server, replicas, violations } = new Simulation();
  const [leader, standby] = replicas;
  const resume = (name: string) => server.put(edits.resume(server.objects.get(name)));
  server.put(workflows[0]?.object);
  await runUntil(server, () => true);
  standby?.stallWatches();
  server.put(workflowOf('unseen', { synchronization }, [{ name: 'main', suspend: {} }]));
  await runUntil(server, () => true);

  leader?.end();
  resume('gated');
  standby?.lead();
  await runUntil(server, () => true);
  expect(violations).toEqual([]);
  expect(isCompleted(server.objects.get('gated'))).toBe(false);

  resume('unseen');
  await runUntil(server, () => isCompleted(server.objects.get('gated')));
  standby?.end();
});
