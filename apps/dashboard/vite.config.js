import { defineConfig } from 'vite';

export default defineConfig({
  // So that it works under any path of a proxy.
  base: './',
  logLevel: 'warn',
  // The Content-Security-Policy allows nothing inline.
  build: { assetsInlineLimit: 0, modulePreload: false, target: ['chrome123', 'firefox124', 'safari17.5'] },
});
