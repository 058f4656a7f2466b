import { metadataOf, textAt, type JsonObject } from '@belay/core';

export interface Finding {
  /** An error stands in the way. A warning is a difference that the move will make. */
  readonly severity: 'error' | 'warning';
  /** `unchecked` is for what the check could not read. */
  readonly topic:
    | 'unchecked'
    | 'flag'
    | 'setting'
    | 'right'
    | 'crd'
    | 'template'
    | 'cronWorkflow'
    | 'workflow'
    | 'event';
  /** Such as `CronWorkflow shop/backup`. */
  readonly object: string;
  readonly message: string;
  readonly remedy: string;
}

export function describeObject(object: JsonObject): string {
  const { namespace, name } = metadataOf(object);
  return `${textAt(object, 'kind')} ${namespace ? `${namespace}/` : ''}${name}`;
}
