import type { ComponentChildren, VNode } from 'preact';

export type Property = readonly [name: string, value: ComponentChildren];

interface PropertiesProps {
  readonly title?: string;
  readonly properties: readonly Property[];
  readonly isCode?: boolean;
}

/** Leaves out properties without a value, and shows nothing if none has one. */
export function Properties({ title, properties, isCode }: PropertiesProps): VNode | undefined {
  const known = properties.filter(([, value]) => value !== undefined && value !== null);
  if (known.length === 0) return undefined;
  return (
    <section>
      {title && <h3>{title}</h3>}
      <dl class={isCode ? 'properties code' : 'properties'}>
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
