import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { CopyButton } from '../components/copy.tsx';
import { chartPlaceholder, partsOf } from './commands.ts';

export function Remedy({ remedy }: { remedy: string }): VNode {
  return (
    <div class="remedy">
      {partsOf(remedy).map(({ text, isCommand }) =>
        isCommand ? <Command key={text} command={text} /> : <p key={text}>{text}</p>,
      )}
    </div>
  );
}

function Command({ command }: { command: string }): VNode {
  const [chart, setChart] = useState('');
  const needsChart = chartPlaceholder.test(command);
  const text = chart ? command.replace(chartPlaceholder, () => chart) : command;
  return (
    <>
      {needsChart && (
        <input
          aria-label="The chart and the values of the upgrade"
          placeholder="Your chart and values, such as ./chart -f values.yaml"
          spellcheck={false}
          onInput={(event) => setChart(event.currentTarget.value.trim())}
        />
      )}
      <div class="command">
        <code>{text}</code>
        <CopyButton text={text} disabled={needsChart && !chart} />
      </div>
    </>
  );
}
