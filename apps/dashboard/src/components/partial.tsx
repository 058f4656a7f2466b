import type { VNode } from 'preact';
import { Notice } from './notices.tsx';

/** Says what the server left out of a view, for want of rights or because of a limit. */
export function PartialNotice({ warnings }: { warnings: readonly string[] }): VNode | undefined {
  if (warnings.length === 0) return undefined;
  return (
    <Notice tone="warn">
      <strong>This may not be everything.</strong>
      {warnings.map((warning) => `\n${asSentence(warning)}`)}
    </Notice>
  );
}

/** The server's reasons often begin in lower case, and lack a full stop. */
export function asSentence(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1) + (text.endsWith('.') ? '' : '.');
}
