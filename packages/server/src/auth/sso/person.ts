// What Belay keeps of the provider's claims.
import { objectAt, textAt, valueAt, type Json } from '@belay/core';
import { RE2JS } from 're2js';
import * as z from 'zod/mini';
import { HttpError } from '../../http/errors.ts';
import { limits } from '../../limits.ts';
import type { SsoSettings } from './settings.ts';

export const personSchema = z.object({
  subject: z.string(),
  name: z.optional(z.string()),
  email: z.optional(z.string()),
  emailVerified: z.boolean(),
  preferredUsername: z.optional(z.string()),
  groups: z.array(z.string()),
});

export type Person = z.output<typeof personSchema>;

/** What Argo's rules and its user info have as the issuer, whatever the provider. */
export const sessionIssuer = 'argo-server';

type GroupSettings = Pick<SsoSettings, 'customGroupClaimName' | 'filterGroupsRegex'>;

/** `userInfo` is the answer of `userInfoPath`, whose groups then take the place of the ID token's. */
export function personOf(claims: Json, userInfo: Json | undefined, settings: GroupSettings): Person {
  const all =
    userInfo === undefined
      ? groupsIn(claims, settings.customGroupClaimName || 'groups')
      : groupsIn(userInfo, 'groups');
  const filters = settings.filterGroupsRegex?.map((pattern) => RE2JS.compile(pattern)) ?? [];
  const verified = valueAt(claims, 'email_verified');
  const person = {
    subject: textAt(claims, 'sub') ?? '',
    name: textAt(claims, 'name'),
    email: textAt(claims, 'email'),
    emailVerified: verified === true || verified === 'true',
    preferredUsername: textAt(claims, 'preferred_username'),
    groups: all.filter((group) => filters.length === 0 || filters.some((each) => each.matcher(group).find())),
  };
  if (Buffer.byteLength(JSON.stringify(person)) <= limits.personBytes) return person;
  const reason = `Your groups take more than the limit of ${limits.personBytes / 1024} KiB`;
  throw new HttpError(403, reason, 'Ask an administrator to set sso.filterGroupsRegex.');
}

/** A claim that is missing is no error, since many providers send none for a person who is in no group. */
export function groupsWarning(
  claims: Json,
  userInfo: Json | undefined,
  { customGroupClaimName: claim }: GroupSettings,
): string | undefined {
  if (!claim || claim === 'groups') return undefined;
  if (userInfo !== undefined)
    return 'sso.customGroupClaimName has no effect, since the groups are those of sso.userInfoPath. Remove one.';
  if (valueAt(claims, claim) !== undefined) return undefined;
  const names = Object.keys(objectAt(claims) ?? {}).join(', ');
  return `an ID token has no claim '${claim}', so its person is in no group. It has: ${names}. Check sso.customGroupClaimName and sso.scopes.`;
}

/** Groups that cannot be read are not taken for none, since a rule may keep a group out. */
function groupsIn(claims: Json, claim: string): string[] {
  if (valueAt(claims, '_claim_names', claim) !== undefined) {
    const reason = 'The identity provider left your groups out, as some do when there are many';
    throw new HttpError(403, reason, "Ask an administrator to have it send only this application's groups.");
  }
  const groups = z.array(z.string()).safeParse([valueAt(claims, claim) ?? []].flat()).data;
  if (groups) return groups;
  const reason = `The identity provider's claim '${claim}' is not a list of names`;
  throw new HttpError(403, reason, 'Ask an administrator to check sso.customGroupClaimName.');
}
