// Argo's rules, which map a person to a service account.
import { setImmediate } from 'node:timers/promises';
import { BelayError, byCodePoint, type KubeObject } from '@belay/core';
import { evaluateCondition, LazyMap, type Input } from '@belay/expressions';
import { argo } from '@belay/workflow';
import { sessionIssuer, type Person } from './person.ts';

export const ruleAnnotation = `${argo}/rbac-rule`;
const precedenceAnnotation = `${argo}/rbac-rule-precedence`;

export interface RuleAccount {
  readonly namespace: string;
  readonly name: string;
  readonly uid: string;
  readonly rule: string;
  readonly precedence: number;
}

/** The accounts that have a rule, in the order in which they are tried. As in Argo, a precedence that is no integer is 0. */
export function ruleAccountsIn(
  accounts: readonly KubeObject[],
  warn: (problem: string) => void,
): RuleAccount[] {
  return accounts
    .flatMap(({ metadata: { namespace = '', name = '', uid = '', annotations = {}, deletionTimestamp } }) => {
      const { [ruleAnnotation]: rule, [precedenceAnnotation]: written = '0' } = annotations;
      for (const key of Object.keys(annotations).filter(isMisspeltAnnotation))
        warn(
          `${describeAccount({ namespace, name })}: ${key} is neither ${ruleAnnotation} nor ${precedenceAnnotation}`,
        );
      if (rule === undefined || deletionTimestamp) return [];
      const isInteger = /^[-+]?\d+$/.test(written);
      if (!isInteger)
        warn(
          `${describeAccount({ namespace, name })}: ${precedenceAnnotation} is no integer, and counts as 0`,
        );
      return { namespace, name, uid, rule, precedence: isInteger ? Number(written) : 0 };
    })
    .sort((a, b) => b.precedence - a.precedence || byCodePoint(a.name, b.name));
}

function isMisspeltAnnotation(key: string): boolean {
  return /argoproj\.io\/rbac/i.test(key) && key !== ruleAnnotation && key !== precedenceAnnotation;
}

/** Throws at a rule that cannot be evaluated: it may be there to keep this person from the accounts that follow. */
export async function firstMatch(
  accounts: readonly RuleAccount[],
  person: Person,
): Promise<RuleAccount | undefined> {
  const claims = {
    iss: sessionIssuer,
    sub: person.subject,
    groups: person.groups,
    email: person.email ?? '',
    email_verified: person.emailVerified,
    name: person.name ?? '',
    preferred_username: person.preferredUsername ?? '',
  };
  const variables = LazyMap.of(Object.entries<Input>(claims));
  for (const account of accounts) {
    try {
      if (evaluateCondition(account.rule, { variables, now: Date.now(), seed: person.subject }))
        return account;
    } catch (error) {
      const reason = `its rbac-rule cannot be evaluated: ${BelayError.from(error).reason}`;
      throw new BelayError('InvalidExpression', reason, {
        object: describeAccount(account),
        remedy: `Correct the annotation. Its variables are ${Object.keys(claims).join(', ')}.`,
      });
    }
    // A tenant writes the rules of its own namespace, and must not hold up the controller with many slow ones.
    await setImmediate();
  }
  return undefined;
}

export function describeAccount({ namespace, name }: Pick<RuleAccount, 'namespace' | 'name'>): string {
  return `ServiceAccount ${namespace}/${name}`;
}
