import type { ComponentChildren, VNode } from 'preact';

export function Table({
  columns,
  children,
}: {
  columns: readonly string[];
  children: ComponentChildren;
}): VNode {
  return (
    <div class="card table">
      <table>
        <thead>
          <tr>
            {columns.map((column) => (
              <th key={column}>{column}</th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}
