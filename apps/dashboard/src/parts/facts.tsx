import type { ComponentChildren, VNode } from 'preact';

export type Fact = readonly [name: string, value: ComponentChildren];

/** Those without a value are left out, and so is the title of none. */
export function Facts({
  title,
  facts,
  isCode,
}: {
  title?: string;
  facts: readonly Fact[];
  isCode?: boolean;
}): VNode | undefined {
  const known = facts.filter(([, value]) => value !== undefined && value !== null);
  if (known.length === 0) return undefined;
  return (
    <section>
      {title && <h3>{title}</h3>}
      <dl class={isCode ? 'facts code' : 'facts'}>
        {known.map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
    </section>
  );
}
