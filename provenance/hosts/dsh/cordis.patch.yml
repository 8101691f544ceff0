# For `dsh plugin add` of this folder.
#
# The host tells the provider the name of each plugin's nearest package, and requests are to stay as they are. So the
# rows give a path, and the package.json in glue/ has no name.
#
# Most hosts resolve that path from this folder, and make it absolute. The first releases on npm leave it as it is, and
# resolve it from the profile's folder. Each row is on only where its path leads to the plugin.
- insert:
    - id: context-provenance
      name: ./glue/plugin.mjs
      disabled: !!js ctx[Symbol.for('cordis.entry')].options.name.startsWith('.')
    - id: context-provenance-from-profile
      name: ./node_modules/context-provenance/glue/plugin.mjs
      disabled: !!js (!ctx[Symbol.for('cordis.entry')].options.name.startsWith('.'))
