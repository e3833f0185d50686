// Linked statically, for the launcher to refuse.
int main() {}
