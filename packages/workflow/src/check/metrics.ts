import { numberIn } from '../metrics/samples.ts';
import { isMetricName, type Metric } from '../metrics/schema.ts';
import type { Field } from './field.ts';

const ownVariables =
  /^(status|duration|exitCode|retries|outputs\.result)$|^(resourcesDuration|(in|out)puts\.parameters)\./;

/** A mistake in a metric never stops a workflow, so each is a warning. */
export function checkMetrics(outer: Field, metrics: readonly Metric[] | undefined): void {
  const { known, problems } = outer;
  const before = problems.length;
  const field = outer.knowing({ ...known, has: (name) => ownVariables.test(name) || known.has(name) });
  for (const [at, metric] of field.at('metrics', 'prometheus').items(metrics)) {
    const { name, help, labels, when } = metric;
    at.checkTags({ name, help, labels, when });
    checkName(at.at('name'), name);
    for (const [label, { key }] of at.at('labels').items(labels)) checkName(label.at('key'), key);
    const [type, ...others] = (['gauge', 'histogram', 'counter'] as const).filter((each) => metric[each]);
    if (type === undefined || others.length > 0)
      at.error('needs exactly one of counter, gauge and histogram');
    else if (!metric[type]?.value) at.at(type, 'value').error('is required');
    else checkValue(at.at(type, 'value'), metric[type].value);
  }
  problems.push(...problems.splice(before).map((problem) => ({ ...problem, severity: 'warning' as const })));
}

function checkValue(field: Field, text: string): void {
  if (text.includes('{{')) field.checkTags(text);
  else field.attempt(() => numberIn(text));
}

function checkName(field: Field, name: string): void {
  if (!name.includes('{{') && !isMetricName(name))
    field.error("must have only letters, digits and '_', and start with no digit");
}
