import type { VNode } from 'preact';

export type Tone = 'good' | 'bad' | 'busy' | 'warn' | 'idle';

const tones = new Map<string, Tone>([
  ['Succeeded', 'good'],
  ['Failed', 'bad'],
  ['Error', 'bad'],
  ['Running', 'busy'],
  ['Pending', 'warn'],
  ['Suspended', 'warn'],
  ['Awaiting approval', 'warn'],
  ['Stopping', 'warn'],
  ['Terminating', 'warn'],
  ['deployed', 'good'],
  ['failed', 'bad'],
]);

/** `state` is a phase or the status of a Helm revision. */
export function toneOf(state: string): Tone {
  return tones.get(state) ?? (/^(pending|uninstalling)/.test(state) ? 'warn' : 'idle');
}

/** Each tone has a shape as well as a colour. */
export function StatusIcon({ tone, label }: { tone: Tone; label?: string }): VNode {
  return <span class={`status-icon ${tone}`} role={label ? 'img' : undefined} aria-label={label} />;
}

export function Badge({ state, tone = toneOf(state) }: { state: string; tone?: Tone | undefined }): VNode {
  return (
    <span class={`badge ${tone}`}>
      <StatusIcon tone={tone} />
      {state}
    </span>
  );
}
