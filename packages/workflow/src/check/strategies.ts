// Checks of what happens around a template's body: retries, locks and `belay/on-stop`.
import type { RetryStrategy, Synchronization, Template } from '../spec/schema.ts';
import { onStopAnnotation, onStopOf, readCount, readRetryPolicy, readSeconds } from '../spec/settings.ts';
import { unsupportedFields } from '../spec/unsupported-fields.ts';
import type { Field } from './field.ts';
import { extend } from './known-variables.ts';
import { retryVariableNames } from './variables.ts';

export function checkRetryStrategy(field: Field, strategy: RetryStrategy | undefined): void {
  if (strategy === undefined) return;
  const { limit, retryPolicy, expression, backoff = {} } = strategy;
  field.at('limit').checkText(limit, readCount);
  field.at('retryPolicy').checkText(retryPolicy, readRetryPolicy);
  if (expression)
    field.at('expression').knowing(extend(field.known, retryVariableNames)).checkExpression(expression);
  field.at('backoff', 'factor').checkText(backoff.factor, readCount);
  for (const key of ['duration', 'cap', 'maxDuration'] as const)
    field.at('backoff', key).checkText(backoff[key], readSeconds);
  if (!backoff.duration && (backoff.factor || backoff.cap))
    field.at('backoff', 'duration').warning('is missing, so factor and cap have no effect.');
}

export function checkSynchronization(field: Field, synchronization: Synchronization | undefined): void {
  const { mutex, mutexes, semaphore, semaphores } = synchronization ?? {};
  field.checkTags(synchronization);
  for (const [at, lock] of [...field.at('mutexes').items(mutexes), [field.at('mutex'), mutex] as const])
    at.refuseFields(lock, unsupportedFields.lock);
  for (const [at, lock] of [
    ...field.at('semaphores').items(semaphores),
    [field.at('semaphore'), semaphore] as const,
  ]) {
    if (lock && !at.refuseFields(lock, unsupportedFields.lock) && !lock.configMapKeyRef)
      at.at('configMapKeyRef').error('is required');
  }
}

export function checkOnStop(field: Field, template: Template): void {
  const onStop = onStopOf(template);
  if (onStop === undefined) return;
  const holder = template.annotations?.[onStopAnnotation] ? field : field.at('metadata');
  const at = holder.at('annotations', onStopAnnotation);
  if (onStop !== 'delete') at.error("must be 'delete'");
  else if (!/^(create|apply|replace)$|\{\{/.test(template.resource?.action ?? ''))
    at.error('is for a resource template that creates or applies. Move it there.');
  else if (template.resource?.flags?.some((flag) => /^--server-side(=true)?$/.test(flag)))
    at.error('cannot tell what a server-side apply created. Drop --server-side.');
}
