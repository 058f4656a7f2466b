import { describe, expect, test } from 'vitest';
import { helmMajors } from '../../harness/helm.ts';
import { writeChart } from './chart.fixture.ts';
import { serveRepository } from './repository.fixture.ts';
import { expectExit, openSite } from './site.fixture.ts';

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
    const site = await openSite(context, major);
    await site.deploy(`--set-json=objects=[{"apiVersion":"v1","kind":"Secret","metadata":{"name":"login"}}]`);
    writeChart(site.chart, '2.0.0', { 'templates/account.yaml': template });

    const launch = { stdin: JSON.stringify({ password }), env: { HELM_DEBUG: 'true' } };
    const { stdout, stderr } = await expectExit(
      1,
      site.belay(['upgrade', 'web', site.chart, '-f', '-', '--debug', '-o', 'json'], launch),
    );
    expect([stdout, stderr, ...site.calls()].join('\n')).not.toMatch(leak);
    expect(stderr).toMatch(useful);
    expect((await expectExit(0, site.belay(['releases', '-o', 'json']))).stdout).not.toMatch(leak);
  });

  test('a success shows none either, even in notes and with debugging on', async (context) => {
    const site = await openSite(context, major);
    const notes = 'Log in with {{ .Values.password }}';
    writeChart(site.chart, '1.0.0', {
      'templates/login.yaml': secret(contents),
      'templates/NOTES.txt': notes,
    });

    const args = [
      'upgrade',
      'web',
      site.chart,
      '--set-literal',
      `password=${password}`,
      '--debug',
      '-o',
      'json',
    ];
    const { stdout, stderr } = await expectExit(0, site.belay(args, { env: { HELM_DEBUG: '1' } }));

    expect(stdout + stderr).not.toMatch(leak);
    expect(stderr).toContain('--debug is ignored');
    expect(atob((await site.api('secrets/login')).data.given)).toBe(password);
  });

  test('an address that cannot be fetched is shown without its credentials', async (context) => {
    const site = await openSite(context, major);
    const { url } = await serveRepository(context, site, 'reader:right');
    const signed = (name: string) => `${url.replace('//', '//reader:Tr0ub4dor@')}/${name}?token=horse`;

    for (const args of [
      [signed('shop.tgz')],
      [site.chart, '-f', signed('values.yaml')],
      ['shop', '--repo', signed('charts')],
      ['shop', '--repo', url, '--username=reader', '--password=Tr0ub4dor'],
    ]) {
      const { stdout, stderr } = await expectExit(2, site.belay(['upgrade', 'web', ...args, '-o', 'json']));
      expect(stdout + stderr).not.toMatch(leak);
      expect(stderr).toMatch(/127\.0\.0\.1.*401/);
    }
  });
});
