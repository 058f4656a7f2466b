import type { ComponentChildren, VNode } from 'preact';
import { linkTo, type Address } from '../address.ts';

/** The heading of one object's page, with the way back to its list. */
export function Title({ address, children }: { address: Address; children?: ComponentChildren }): VNode {
  const { section, namespace, name } = address;
  return (
    <div class="title">
      <h1>
        <a href={linkTo({ section, namespace })}>{namespace || 'cluster'}</a> / {name}
      </h1>
      {children}
    </div>
  );
}
