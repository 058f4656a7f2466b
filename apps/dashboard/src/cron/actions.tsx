import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { linkTo } from '../route.ts';
import { useAction } from '../api/live.ts';
import { Confirmation } from '../components/confirm.tsx';
import { runNow, setSuspended, type CronWorkflow } from './requests.ts';

const consequences = {
  Suspend: 'It makes no runs until it is resumed. Those that have started go on.',
  Resume:
    'It makes runs again. With a startingDeadlineSeconds, a time that it has just missed may run at once.',
  'Run now': 'A run starts at once, whatever its schedule, its when and its concurrencyPolicy say.',
};
type Verb = keyof typeof consequences;

function verbsFor({ state, suspend }: CronWorkflow): Verb[] {
  const toggle: Verb[] = state === 'Stopped' ? [] : [suspend ? 'Resume' : 'Suspend'];
  return state === 'Invalid' ? toggle : [...toggle, 'Run now'];
}

export function CronActions({ cron, onChanged }: { cron: CronWorkflow; onChanged: () => void }): VNode {
  /** With the CronWorkflow as it was shown, so that a run of a spec that has changed since is refused. */
  const [asked, setAsked] = useState<{ verb: Verb; shown: CronWorkflow }>();
  const { isDisabled } = useAction();
  const carryOut = async (verb: Verb, shown: CronWorkflow): Promise<void> => {
    if (verb !== 'Run now') return setSuspended(shown, verb === 'Suspend').then(onChanged);
    const { namespace, name, uid } = (await runNow(shown)).metadata;
    location.assign(linkTo({ section: 'workflows', namespace, name, query: { uid } }));
  };
  return (
    <div class="buttons">
      {verbsFor(cron).map((verb) => (
        <button key={verb} disabled={isDisabled} onClick={() => setAsked({ verb, shown: cron })}>
          {verb}
        </button>
      ))}
      {asked && (
        <Confirmation
          question={asked.verb === 'Run now' ? `Run ${cron.name} now?` : `${asked.verb} ${cron.name}?`}
          verb={asked.verb}
          obstacle={
            verbsFor(cron).includes(asked.verb)
              ? undefined
              : `It has changed meanwhile. Its state is now: ${cron.state}.`
          }
          request={() => carryOut(asked.verb, asked.shown)}
          onClose={() => setAsked(undefined)}
        >
          {consequences[asked.verb]}
          {asked.verb === 'Run now' && cron.active > 0 && ` Runs that are still active: ${cron.active}.`}
        </Confirmation>
      )}
    </div>
  );
}
