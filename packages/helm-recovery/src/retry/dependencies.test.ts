import { expect, test } from 'vitest';
import { ReleaseRecord } from '../records/revision.ts';
import { isUnaffected } from './dependencies.ts';

const secret = 'kind: Secret\nstringData: {hash: {{ htpasswd "me" .Values.password }}}\n';
const service = '---\nkind: Service\nport: {{ .Values.port }}\n';
const record = (config: object, templates: string[], source = 'shop/templates/all.yaml') =>
  new ReleaseRecord(
    JSON.parse(
      JSON.stringify({
        config,
        manifest: `---\n# Source: ${source}\napiVersion: v1\nkind: Secret\n`,
        chart: { templates: templates.map((text) => ({ data: btoa(text) })) },
      }),
    ),
  );

test.for<[string, object, string[], boolean, string[]?, string?]>([
  ['a value of another object', { port: 2 }, [secret + service], true],
  ['the template of another object', {}, [secret + service], true, [`${secret + service}type: NodePort`]],
  ['the value that it hashes', { password: 'new' }, [secret + service], false],
  ['its own template', {}, [secret], false, [secret.replace('me', 'you')]],
  [
    'a value that reaches it by a variable',
    { port: 2 },
    [`{{- $p := .Values.port }}\n---\n${secret}`],
    false,
  ],
  [
    'a value that reaches it by a helper',
    { port: 2 },
    [`${secret}{{ include "x" . }}`, '{{ define "x" }}{{ .Values.port }}{{ end }}'],
    false,
  ],
  ['any value, if it takes them all', { port: 2 }, [`${secret}{{ toYaml .Values }}`], false],
  [
    "any value, if it is a subchart's",
    { port: 2 },
    [secret],
    false,
    [secret],
    'shop/charts/db/templates/all.yaml',
  ],
])(
  'a generated Secret after a change of %s',
  ([, values, templates, unaffected, later = templates, source]) => {
    const given = { password: 'old', port: 1 };
    expect(
      isUnaffected(
        new Set(['Secret']),
        record(given, templates, source),
        record({ ...given, ...values }, later, source),
      ),
    ).toBe(unaffected);
  },
);
