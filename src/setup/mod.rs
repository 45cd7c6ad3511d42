//! Installs the plugin and checks the installation.
