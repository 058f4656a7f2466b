import {
  type Filter,
  type ListedWorkflow,
  type PageRequest,
  type Position,
  type TextMatch,
} from '@belay/archive';
import { BelayError, parseSelector, sleep, stringifyJson, type JsonObject } from '@belay/core';
import { HttpError } from '../http/errors.ts';
import type { RequestContext } from '../http/request-context.ts';
import type { FieldMask } from '../objects/fields.ts';
import { limits } from '../limits.ts';
import { checkListSize } from '../objects/list-size.ts';
import { invalidContinueToken } from '../objects/sort-key.ts';
import { archiveOf, exactly } from './access.ts';
import { termsOf } from './field-selector.ts';

export interface Selection {
  readonly namespace: string | undefined;
  readonly labelSelector?: string | undefined;
  readonly fieldSelector?: string | undefined;
  /** How `metadata.name=` in the field selector matches. */
  readonly nameFilter?: TextMatch['operator'] | '' | undefined;
}

/** Reads Argo's field selector, which also has bounds on the start, and a term that asks for a count. */
export function filterOf({
  namespace,
  labelSelector = '',
  fieldSelector = '',
  nameFilter,
}: Selection): Filter {
  const matches: Record<string, TextMatch[]> = {
    'metadata.namespace': [...(exactly(namespace) ?? [])],
    'metadata.name': [],
  };
  const started: Partial<Record<string, number>> = {};
  for (const { term, field, sign, value } of termsOf(fieldSelector)) {
    const equal = (field === 'metadata.name' && nameFilter) || 'Exact';
    if (matches[field] && sign.includes('='))
      matches[field].push({ operator: sign === '!=' ? 'NotEquals' : equal, value });
    else if (field === 'spec.startedAt' && !sign.includes('=') && Date.parse(value) >= 0)
      started[sign] = Date.parse(value);
    else if (field !== 'ext.showRemainingItemCount') {
      const remedy =
        'Select by metadata.name, metadata.namespace, spec.startedAt>TIME or spec.startedAt<TIME.';
      throw new HttpError(400, `unsupported requirement ${term}`, remedy);
    }
  }
  return {
    namespace: matches['metadata.namespace'],
    name: matches['metadata.name'],
    labels: parseSelector(labelSelector),
    startedFrom: started['>'],
    startedUntil: started['<'],
  };
}

export interface ArchivedItem {
  readonly position: Position;
  readonly item: JsonObject;
}

interface ReadOptions {
  readonly limit: number;
  readonly fields: FieldMask;
}

const rowsAtOnce = 1000;

/** Up to `limit` summaries, or all for zero. The caller has been authorized. */
export async function readArchived(
  context: RequestContext,
  request: PageRequest,
  { limit, fields }: ReadOptions,
): Promise<ArchivedItem[]> {
  const found: ArchivedItem[] = [];
  let bytes = 0;
  for (let after = request.after; ; after = found.at(-1)?.position) {
    const wanted = Math.min(rowsAtOnce, (limit || Infinity) - found.length);
    const rows: ListedWorkflow[] = await Promise.race([
      archiveOf(context).list({ ...request, after }, wanted),
      sleep(limits.archiveMilliseconds, context.signal).then(() => {
        throw new BelayError(
          'Unreachable',
          `the archive has not answered within ${limits.archiveMilliseconds / 1000}s`,
          { remedy: 'Try again.' },
        );
      }),
    ]);
    for (const { position, summary } of rows) {
      const item = await fields.apply(summary);
      checkListSize((bytes += stringifyJson(item).length));
      found.push({ position, item });
    }
    if (rows.length < wanted || found.length === limit) return found;
  }
}

/** The first part tells it from the token of a list of live objects, whose order is another. */
export function toArchiveToken({ time, namespace, name, uid }: Position): string {
  return Buffer.from(['a1', time, namespace, name, uid].join('/')).toString('base64url');
}

export function fromArchiveToken(token: string): Position {
  const [version, time = '', namespace = '', name = '', uid] = Buffer.from(token, 'base64url')
    .toString()
    .split('/');
  if (version !== 'a1' || !/^-?\d{1,17}$/.test(time) || uid === undefined) throw invalidContinueToken();
  return { time: Number(time), namespace, name, uid };
}
