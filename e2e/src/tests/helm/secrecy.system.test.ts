import { describe, expect, test } from 'vitest';
import { expectExit } from '../../harness/assertions.fixture.ts';
import { helmMajors } from '../../harness/helm.ts';
import { writeChart } from './chart.fixture.ts';
import { testRelease } from './release.fixture.ts';
import { serveRepository } from './repository.fixture.ts';

const password = 'Tr0ub4dor"<&>horse';
/** Parts that survive escaping, and the same in base64. */
const leak = new RegExp(
  `Tr0ub4dor|horse|${btoa(password).slice(0, 12)}|made-up|${btoa('made-up-by-chart').slice(0, 12)}`,
  'i',
);

const secret = (more: string) => `apiVersion: v1\nkind: Secret\nmetadata:\n  name: login\n${more}\n`;
const contents = 'stringData:\n  given: {{ .Values.password | quote }}\n  own: made-up-by-chart';
const asHook = '  annotations: {helm.sh/hook: pre-upgrade}\n';

/** A template that fails, and what the message must still say. */
const faults = {
  'fail quotes it': ['{{ fail (print "too weak: " .Values.password) }}', /templates\/account.yaml.*too weak/],
  'a function quotes it': ['{{ mustFromJson .Values.password }}', /account.yaml.*mustFromJson/],
  'range quotes it': ['{{ range .Values.password }}{{ end }}', /account.yaml.*can't iterate/],
  'the YAML breaks': [
    secret('stringData:\n  given: "{{ .Values.password }}"'),
    /YAML parse error on shop.templates.account/,
  ],
  'a patch is refused': [secret(`type: other\n${contents}`), /Secret "login".*immutable/],
  'a field has the wrong type': [secret(`${contents}\n  port: 5432`), /stringData/],
  'data is not base64': [secret('data:\n  own: made-up-by-chart'), /base64/],
  'a label holds it': [secret('  labels:\n    given: {{ .Values.password | quote }}'), /metadata.labels/],
  'a hook has the wrong type': [secret(`${asHook}${contents}\n  port: 5432`), /stringData/],
  'a hook is refused': [
    secret(`${asHook}  labels: {own: "made-up-by-chart!"}\n${contents}`),
    /metadata.labels/,
  ],
} as const;

describe.concurrent.for(helmMajors)('Helm %i', (major) => {
  test.for(Object.entries(faults))('no secret is shown when %s', async ([, [template, useful]], context) => {
    const release = await testRelease(context, major);
    await release.deploy(
      `--set-json=objects=[{"apiVersion":"v1","kind":"Secret","metadata":{"name":"login"}}]`,
    );
    writeChart(release.chart, '2.0.0', { 'templates/account.yaml': template });

    const launch = { stdin: JSON.stringify({ password }), env: { HELM_DEBUG: 'true' } };
    const { stdout, stderr } = await expectExit(
      1,
      release.belay(['upgrade', 'web', release.chart, '-f', '-', '--debug', '-o', 'json'], launch),
    );
    expect([stdout, stderr, ...release.calls()].join('\n')).not.toMatch(leak);
    expect(stderr).toMatch(useful);
    expect((await expectExit(0, release.belay(['releases', '-o', 'json']))).stdout).not.toMatch(leak);
  });

  test('a success shows none either, even in notes and with debugging on', async (context) => {
    const release = await testRelease(context, major);
    const notes = 'Log in with {{ .Values.password }}';
    writeChart(release.chart, '1.0.0', {
      'templates/login.yaml': secret(contents),
      'templates/NOTES.txt': notes,
    });

    const args = [
      'upgrade',
      'web',
      release.chart,
      '--set-literal',
      `password=${password}`,
      '--debug',
      '-o',
      'json',
    ];
    const { stdout, stderr } = await expectExit(0, release.belay(args, { env: { HELM_DEBUG: '1' } }));

    expect(stdout + stderr).not.toMatch(leak);
    expect(stderr).toContain('--debug is ignored');
    expect(atob((await release.api('secrets/login')).data.given)).toBe(password);
  });

  test('an address that cannot be fetched is shown without its credentials', async (context) => {
    const release = await testRelease(context, major);
    const { url } = await serveRepository(context, release, 'reader:right');
    const signed = (name: string) => `${url.replace('//', '//reader:Tr0ub4dor@')}/${name}?token=horse`;

    for (const args of [
      [signed('shop.tgz')],
      [release.chart, '-f', signed('values.yaml')],
      ['shop', '--repo', signed('charts')],
      ['shop', '--repo', url, '--username=reader', '--password=Tr0ub4dor'],
    ]) {
      const { stdout, stderr } = await expectExit(
        2,
        release.belay(['upgrade', 'web', ...args, '-o', 'json']),
      );
      expect(stdout + stderr).not.toMatch(leak);
      expect(stderr).toMatch(/127\.0\.0\.1.*401/);
    }
  });
});
