// Kubernetes' label selectors, for what the API server does not hold: archived workflows, and a plan's components.
import * as z from 'zod/mini';
import { BelayError } from '../error.ts';

export type Labels = Readonly<Record<string, string>>;

export interface Requirement {
  readonly key: string;
  readonly operator: 'In' | 'NotIn' | 'Exists' | 'DoesNotExist' | 'Gt' | 'Lt';
  readonly values: readonly string[];
}

const name = String.raw`[A-Za-z\d](?:[-\w.]{0,61}[A-Za-z\d])?`;
const keyPattern = new RegExp(String.raw`^(?:[a-z\d](?:[-a-z\d.]{0,251}[a-z\d])?/)?${name}$`);
const valuePattern = new RegExp(`^(?:${name})?$`);
const operators: Readonly<Record<string, Requirement['operator']>> = {
  '=': 'In',
  '==': 'In',
  '!=': 'NotIn',
  in: 'In',
  notin: 'NotIn',
  '>': 'Gt',
  '<': 'Lt',
};

/** From the text of `kubectl -l`. */
export function parseSelector(text: string): Requirement[] {
  if (text.trim() === '') return [];
  return text.split(/,(?![^()]*\))/).map((term) => {
    const requirement = parseRequirement(term.trim());
    if (requirement && isValid(requirement)) return requirement;
    throw new BelayError('Usage', `'${term}' is not a requirement of a label selector`, {
      remedy: 'Write it as KEY=VALUE, KEY!=VALUE, KEY in (A,B), KEY notin (A,B), KEY or !KEY.',
    });
  });
}

function parseRequirement(term: string): Requirement | undefined {
  const [, not, bare] = /^(!?)\s*([-\w./]+)$/.exec(term) ?? [];
  if (bare !== undefined) return { key: bare, operator: not ? 'DoesNotExist' : 'Exists', values: [] };
  const [, key = '', sign = '', values = ''] =
    /^([-\w./]+)\s*(!=|==?|[<>])([^,]*)$/.exec(term) ??
    /^([-\w./]+)\s+(in|notin)\s*\((.*)\)$/.exec(term) ??
    [];
  const operator = operators[sign];
  return operator && { key, operator, values: values.split(',').map((value) => value.trim()) };
}

function isValid({ key, operator, values }: Requirement): boolean {
  const pattern = operator === 'Gt' || operator === 'Lt' ? /^\d{1,18}$/ : valuePattern;
  return (
    keyPattern.test(key) &&
    operator.includes('Exist') === (values.length === 0) &&
    values.every((value) => pattern.test(value))
  );
}

/** A `LabelSelector` as objects spell it. */
export const selectorSchema: z.ZodMiniType<Requirement[]> = z
  .pipe(
    z.strictObject({
      matchLabels: z.optional(z.record(z.string(), z.string())),
      matchExpressions: z.optional(
        z.array(
          z.strictObject({
            key: z.string(),
            operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist']),
            values: z._default(z.array(z.string()), []),
          }),
        ),
      ),
    }),
    z.transform(({ matchLabels = {}, matchExpressions = [] }): Requirement[] => [
      ...Object.entries(matchLabels).map(([key, value]) => ({
        key,
        operator: 'In' as const,
        values: [value],
      })),
      ...matchExpressions,
    ]),
  )
  .check(
    z.refine(
      (requirements) => requirements.every(isValid),
      'needs valid label keys and values, with values for In and NotIn alone',
    ),
  );

export function formatSelector(requirements: readonly Requirement[]): string {
  const format = ({ key, operator, values }: Requirement): string =>
    ({
      In: `${key} in (${values.join()})`,
      NotIn: `${key} notin (${values.join()})`,
      Exists: key,
      DoesNotExist: `!${key}`,
      Gt: `${key}>${values.join()}`,
      Lt: `${key}<${values.join()}`,
    })[operator];
  return requirements.map(format).join();
}

export function matchesSelector(requirements: readonly Requirement[], labels: Labels): boolean {
  return requirements.every(({ key, operator, values }) => {
    if (!Object.hasOwn(labels, key)) return operator === 'NotIn' || operator === 'DoesNotExist';
    const value = labels[key] ?? '';
    if (operator === 'Gt' || operator === 'Lt') {
      const difference = /^\d+$/.test(value) ? BigInt(value) - BigInt(values.join()) : 0n;
      return operator === 'Gt' ? difference > 0n : difference < 0n;
    }
    return operator.endsWith('In') ? values.includes(value) === (operator === 'In') : operator === 'Exists';
  });
}
