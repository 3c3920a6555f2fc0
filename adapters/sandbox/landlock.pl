# The first program in a sandbox. It takes on the rules from landlock.py, and then becomes the command.
# Arguments: SCOPES FILE_ACCESS [PATH ALLOWED_ACCESS]... -- COMMAND...
use strict;

my ($CREATE_RULESET, $ADD_RULE, $RESTRICT_SELF) = (444, 445, 446);
my $RULE_PATH_BENEATH = 1;
my $O_PATH = 010000000;
my $ENOENT = 2;
my ($CANNOT_RUN, $NOT_FOUND) = (126, 127);

my ($scopes, $file_access) = splice @ARGV, 0, 2;
my %allowed_access;
while ((my $path = shift) ne "--") {
    $allowed_access{$path} = shift;
}
my $program = $ARGV[0];

restrict_self() if $scopes;
delete $ENV{PERL_SKIP_LOCALE_INIT};
exec {$program} @ARGV or fail();

sub restrict_self {
    my $attributes = pack "QQQ", $file_access, 0, $scopes;
    my $ruleset = checked(syscall $CREATE_RULESET, $attributes, length $attributes, 0);
    for my $path (keys %allowed_access) {
        sysopen(my $file, $path, $O_PATH) or next;  # a socket's server may have ended since
        my $rule = pack "Ql", $allowed_access{$path}, fileno $file;
        checked(syscall $ADD_RULE, $ruleset, $RULE_PATH_BENEATH, $rule, 0);
    }
    checked(syscall $RESTRICT_SELF, $ruleset, 0);
}

sub checked {
    my ($result) = @_;
    fail() if $result < 0;
    return $result;
}

sub fail {
    my $exit_code = $! == $ENOENT ? $NOT_FOUND : $CANNOT_RUN;
    print STDERR "cw could not start $program in the sandbox: $!\n";
    exit $exit_code;
}
