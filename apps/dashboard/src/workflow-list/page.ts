import type { Workflow, WorkflowEvent } from '../api/schemas.ts';

export const pageSize = 50;

export interface Page {
  readonly rows: readonly Workflow[];
  readonly isFirst: boolean;
  /** The continue token of the next page, if there is one. */
  readonly next: string | undefined;
  /** How many workflows are on later pages. NaN if the server does not count them, as with an archive. */
  readonly older: number;
  /** The last row as listed, after which the next page begins. */
  readonly end: Workflow | undefined;
}

/** The server's order. */
function newestFirst({ metadata: a }: Workflow, { metadata: b }: Workflow): number {
  const order = (x: string, y: string): number => Number(x > y) - Number(x < y);
  return (
    order(b.creationTimestamp, a.creationTimestamp) ||
    order(a.namespace, b.namespace) ||
    order(a.name, b.name)
  );
}

/** A page keeps its bounds and changes its length, so that no workflow falls between it and the next. */
export function withEvent(page: Page, { type, object }: WorkflowEvent): Page {
  const [first] = page.rows;
  if (page.next !== undefined && page.end !== undefined && newestFirst(object, page.end) > 0)
    return { ...page, older: page.older + Number(type === 'ADDED') - Number(type === 'DELETED') };
  if (!page.isFirst && (first === undefined || newestFirst(object, first) < 0)) return page;
  const others = page.rows.filter((row) => newestFirst(row, object) !== 0);
  return { ...page, rows: type === 'DELETED' ? others : [...others, object].sort(newestFirst) };
}

export function needsRelist({ rows, next }: Page): boolean {
  return rows.length > 2 * pageSize || (rows.length === 0 && next !== undefined);
}
