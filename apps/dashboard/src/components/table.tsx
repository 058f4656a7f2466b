import type { RenderableProps, VNode } from 'preact';

export function Table({ columns, children }: RenderableProps<{ columns: readonly string[] }>): VNode {
  // On a narrow screen each row is a list, in which the style sheet puts these names before the cells.
  const names = Object.fromEntries(
    columns.map((name, index) => [`--column-${index + 1}`, JSON.stringify(name)]),
  );
  return (
    <div class="card table" style={names}>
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
