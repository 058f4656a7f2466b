import type { RenderableProps, VNode } from 'preact';

export function Table({ columns, children }: RenderableProps<{ columns: readonly string[] }>): VNode {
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
