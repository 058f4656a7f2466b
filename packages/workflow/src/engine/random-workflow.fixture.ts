import type { JsonObject } from '@belay/core';
import fc from 'fast-check';
import { nodeHash } from '../status/node-id.ts';
import type { Script } from './simulation.fixture.ts';

const sometimes = <T>(arbitrary: fc.Arbitrary<T>) =>
  fc.oneof({ arbitrary: fc.constant(undefined), weight: 3 }, { arbitrary, weight: 1 });

const parallelism = fc.option(fc.integer({ min: 1, max: 3 }), { nil: undefined, freq: 2 });

const retryStrategy = sometimes(
  fc.record({
    limit: fc.nat(2),
    retryPolicy: fc.constantFrom('OnFailure', 'OnError', 'Always'),
    backoff: sometimes(fc.record({ duration: fc.nat(3) })),
  }),
);

const leaf = fc.oneof(
  { weight: 1, arbitrary: fc.record({ suspend: fc.record({ duration: fc.nat(4) }) }) },
  {
    weight: 4,
    arbitrary: fc.record({
      resource: fc.constant({ action: 'create', manifest: 'ok {{inputs.parameters.in}}' }),
      outputs: fc.constant({ parameters: [{ name: 'out', valueFrom: { jsonPath: '{.out}' } }] }),
      timeout: fc.constant('6000s'),
      synchronization: sometimes(
        fc.record({ mutexes: fc.subarray([{ name: 'a' }, { name: 'b' }], { minLength: 1 }) }),
      ),
      retryStrategy,
    }),
  },
);

/** A step or task that calls one of `callable`. Its numbers pick among earlier members. */
const member = (callable: string[]) =>
  fc.record({
    template: fc.constantFrom(...callable),
    onExit: sometimes(fc.constantFrom(...callable)),
    continueOn: sometimes(fc.record({ failed: fc.boolean(), error: fc.boolean() })),
    more: fc.record({
      when: sometimes(
        fc.constantFrom('true', 'false', '{{item}} == b', "'{{inputs.parameters.in}}' == first"),
      ),
      withItems: sometimes(fc.subarray(['a', 'b'])),
      hooks: fc.oneof(
        { weight: 7, arbitrary: fc.constant(undefined) },
        {
          weight: 1,
          arbitrary: fc.record({
            ping: fc.record({ template: fc.constant('ok'), expression: fc.constantFrom('true', 'false') }),
          }),
        },
      ),
    }),
    needs: fc.array(fc.tuple(fc.nat(9), fc.constantFrom('', '', '.Failed', '.Errored', '.Omitted')), {
      maxLength: 2,
    }),
    operator: fc.constantFrom(' && ', ' || ', ' && !'),
  });

/** An earlier member's status, or an output that it may never have given. */
function argumentsFrom(earlier: string | undefined, template: string | undefined): JsonObject {
  const field = template === 'echo' ? 'outputs.parameters.text' : 'status';
  const value = earlier === undefined ? 'first' : `after {{${earlier}.${field}}}`;
  return { parameters: ['in', 'text'].map((name) => ({ name, value })) };
}

const steps = (callable: string[]) =>
  fc.array(fc.array(member(callable), { maxLength: 3 }), { minLength: 1, maxLength: 3 }).map((groups) => ({
    steps: groups.map((group, index) => {
      const previous = groups[index - 1]?.[0];
      return group.map(({ template, onExit, continueOn, more }, position) => ({
        ...more,
        name: `s${index}-${position}`,
        template,
        onExit,
        continueOn,
        arguments: argumentsFrom(previous && `steps.s${index - 1}-0`, previous?.template),
      }));
    }),
  }));

const dag = (callable: string[]) =>
  fc
    .tuple(fc.array(member(callable), { minLength: 1, maxLength: 5 }), fc.boolean())
    .map(([members, enhanced]) => ({
      dag: {
        tasks: members.map(({ template, onExit, continueOn, needs, operator, more }, index) => {
          const needed = index === 0 ? [] : needs.map(([pick, result]) => ({ task: pick % index, result }));
          const edges = enhanced
            ? { depends: needed.map(({ task, result }) => `t${task}${result}`).join(operator) }
            : { dependencies: needed.map(({ task }) => `t${task}`), continueOn };
          const [first] = needed;
          const given = argumentsFrom(
            first && `tasks.t${first.task}`,
            first && members[first.task]?.template,
          );
          return { name: `t${index}`, template, onExit, arguments: given, ...edges, ...more };
        }),
      },
    }));

const composite = (callable: string[]) =>
  fc
    .tuple(fc.oneof(steps(callable), dag(callable)), parallelism, sometimes(fc.constant({ limit: 1 })))
    .map(([body, limit, retries]) => ({ ...body, parallelism: limit, retryStrategy: retries }));

const leaves = ['leaf-a', 'leaf-b', 'echo'];

/** A valid spec, with steps and DAGs three deep. */
export const randomSpec: fc.Arbitrary<JsonObject> = fc
  .tuple(
    fc.record({
      'leaf-a': leaf,
      'leaf-b': leaf,
      inner: composite(leaves),
      middle: composite([...leaves, 'inner']),
      main: composite([...leaves, 'inner', 'middle']),
    }),
    parallelism,
    fc.constantFrom(undefined, 'inner', 'report'),
  )
  .map(([bodies, limit, onExit]) => {
    const inputs = { parameters: [{ name: 'in', default: 'none' }] };
    const report = { resource: { action: 'create', manifest: '{{workflow.status}}' } };
    const templates = Object.entries({ ...bodies, report }).map(([name, body]) => ({
      name,
      inputs,
      ...body,
    }));
    const parameters = [{ name: 'text', value: 'global' }];
    return JSON.parse(JSON.stringify({ parallelism: limit, onExit, arguments: { parameters }, templates }));
  });

/** A step's fate depends on its name alone, so it is the same however often and whenever it is started. */
export const randomScript: fc.Arbitrary<Script> = fc.nat().map((salt) => ({ name }) => {
  const dice = nodeHash(`${salt}${name}`) >>> 8;
  const takes = 300 * (dice % 7);
  if (dice % 11 > 1) return { takes };
  return { takes, phase: dice % 11 === 0 ? 'Failed' : 'Error', message: 'bad luck', outputs: {} };
});
