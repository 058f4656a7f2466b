import {
  BelayError,
  entriesOf,
  isJsonObject,
  objectAt,
  stringifyJson,
  textAt,
  type Json,
  type JsonObject,
} from '@belay/core';
import { ignoredIn, readConfig, settingsIn, type Config } from '@belay/reconciler';
import { repositoryIn } from '@belay/workflow';
import { describeObject, type Finding } from '../finding.ts';

export interface ReviewedSettings {
  readonly instanceId: string | undefined;
  readonly namespace: string | undefined;
  /** As they are written, without those that have no effect. One that is refused stays, so that it is never lost by a move. */
  readonly kept: JsonObject;
  /** What the controller makes of those that it accepts. */
  readonly config: Config;
  readonly findings: readonly Finding[];
}

const remedyByIgnoredSetting = new Map([
  ['synchronization', 'Belay has no locks in a database. Use a mutex, or a semaphore in a ConfigMap.'],
  ['artifactDrivers', 'Belay has no artifact plugins. Use a store that it supports.'],
  [
    'metricsConfig',
    "Belay serves /metrics on the controller's port, under names of its own. Change your scraping and alerts.",
  ],
]);

/** The rights and the variable for single sign-on are Argo Server's, so its controller does not show them. */
const ssoDifference = {
  message: "sso is carried over, and people sign in to Belay once its redirectUrl leads to Belay's API",
  remedy:
    "Set the chart's server.tlsSecret or server.insecure, which gives that API a Service. If Argo Server has SSO_DELEGATE_RBAC_TO_NAMESPACE, set the chart's sso.delegation. Without the chart, give the controller the rights in docs/sso.md.",
};

/** Has the controller's own reader judge each setting by itself, so that one refusal does not hide another. */
export function reviewSettings(data: JsonObject, object: string): ReviewedSettings {
  const findings: Finding[] = [];
  const refuse = (thrown: unknown): void => {
    const { code, reason } = BelayError.from(thrown);
    if (code === 'Internal') throw thrown;
    const remedy = 'Change the setting or remove it: the controller does not start with it.';
    findings.push({ severity: 'error', topic: 'setting', object, message: reason, remedy });
  };
  const accepted: JsonObject = {};
  const kept: JsonObject = {};
  const written = entriesOf(data).flatMap(([key, text]) => {
    try {
      return entriesOf(settingsIn({ [key]: text }));
    } catch (error) {
      refuse(error);
      kept[key] = text;
      return [];
    }
  });
  for (const [key, value] of written) {
    try {
      configOf({ [key]: value });
    } catch (error) {
      refuse(error);
      kept[key] = value;
      continue;
    }
    const ignored = ignoredIn({ [key]: value });
    if (ignored.length > 0)
      findings.push({
        severity: 'warning',
        topic: 'setting',
        object,
        message: `${ignored.join(', ')} will have no effect`,
        remedy: remedyByIgnoredSetting.get(key) ?? 'Nothing is needed if you can do without it.',
      });
    accepted[key] = value;
    if (!ignored.includes(key) && value !== null)
      kept[key] = without(
        value,
        ignored.map((name) => name.slice(key.length + 1)),
      );
  }
  const config = configOf(accepted);
  if (config.sso) findings.push({ severity: 'warning', topic: 'setting', object, ...ssoDifference });
  const { instanceID, namespace } = config;
  return { instanceId: instanceID || undefined, namespace: namespace || undefined, kept, config, findings };
}

function configOf(settings: JsonObject): Config {
  return readConfig({ config: stringifyJson(settings) }).config;
}

function without(value: Json, fields: readonly string[]): Json {
  return isJsonObject(value)
    ? Object.fromEntries(entriesOf(value).filter(([key]) => !fields.includes(key)))
    : value;
}

/** Each repository in a ConfigMap of them. */
export function checkRepositories(configMap: JsonObject): Finding[] {
  return Object.keys(objectAt(configMap, 'data') ?? {}).flatMap((key): Finding[] => {
    try {
      repositoryIn(configMap, key);
      return [];
    } catch (error) {
      if (!(error instanceof BelayError)) throw error;
      const remedy = 'Change the repository or remove it: a workflow that stores artifacts in it would fail.';
      return [
        {
          severity: 'error',
          topic: 'setting',
          object: describeObject(configMap),
          message: error.reason,
          remedy,
        },
      ];
    }
  });
}

/** The Secrets that the archive's login is in. */
export function loginSecretsIn({ kept }: ReviewedSettings): string[] {
  const names = ['userNameSecret', 'passwordSecret'].flatMap(
    (field) => textAt(kept, 'persistence', 'postgresql', field, 'name') ?? [],
  );
  return [...new Set(names)];
}
