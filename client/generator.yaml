package_name_override: generated
post_hooks: []  # scripts/generate-client formats it.
literal_enums: true
